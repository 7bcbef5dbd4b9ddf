// The mixed-radix forward FFT that every stage uses. An inverse is the same between two conjugations.
//
// It decimates in frequency, in place, so it needs one buffer, one barrier a pass and no particular number of
// threads. Bin k ends at order[k], and whoever reads it next undoes that for nothing.
// The first pass splits a transform into rows. They lie an odd pitch apart, so that later passes, which put
// adjacent threads on adjacent rows, meet no bank conflicts and share their twiddles.
// A pass reads and writes each point once (16 B of shared memory) and reads one twiddle (8 B, cached).
#pragma once
#include "butterfly.cuh"

// The threads that share a buffer: one warp, or the whole thread block.
struct Team {
  u32 rank, size;
  INLINE void sync() const { size == 32 ? __syncwarp() : __syncthreads(); }
};

INLINE Team whole_block() { return {threadIdx.x, blockDim.x}; }

struct SharedPoints {
  static constexpr bool BANKED = true;
  u32 base;
  INLINE float2& operator[](u32 i) const { return ((float2*)shared_memory)[base + i]; }
};

// For transforms that outgrow shared memory.
struct SpilledPoints {
  static constexpr bool BANKED = false;
  float2* base;
  INLINE float2& operator[](u32 i) const { return base[i]; }
};

// Where input `i` goes: its row has a spare point at the end, where that makes the pitch odd.
INLINE u32 place(const FftPlan& plan, u32 i) { return i + __umulhi(i, plan.padding); }

// Divides numbers below 2^16 by a divisor below 2^16, in two instructions rather than twenty.
struct SmallDivisor {
  float reciprocal;
  INLINE SmallDivisor(u32 divisor) : reciprocal(__fdividef(1, divisor)) {}
  INLINE u32 into(u32 number) const { return (number + 0.5f) * reciprocal; }
};

template <int N>
struct Radix {
  static constexpr u32 value = N;
};

// Calls `pass` with `radix` as a constant. Radix 18 is only for `ROOMY` kernels, which have 128 registers.
template <bool ROOMY, class Pass>
INLINE void with_radix(u32 radix, Pass pass) {
  if constexpr (ROOMY)
    if (radix == 18) return pass(Radix<18>());
  switch (radix) {
#define CASE(N) case N: return pass(Radix<N>());
    CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(8) CASE(9) CASE(10) CASE(12) CASE(15) CASE(16)
#undef CASE
  }
}

// One butterfly: `load(r)` are its inputs, `turn(r, x)` applies a twiddle, and `store(r, x)` takes its outputs,
// the last first.
template <u32 RADIX, class Load, class Turn, class Store>
INLINE void butterfly(Load load, Turn turn, Store store) {
  float2 x[RADIX];
#pragma unroll
  for (u32 r = 0; r < RADIX; r++) x[r] = load(r);
  dft(x);
#pragma unroll
  for (u32 r = 0; r < RADIX; r++) x[r] = turn(r, x[r]);
#pragma unroll
  for (int r = RADIX - 1; r >= 0; r--) store(r, x[r]);
}

// Hides a value's origin. The compiler then works addresses out again, where keeping them would spill registers.
INLINE u32 anew(u32 value) {
  asm volatile("" : "+r"(value));
  return value;
}

// The twiddles of butterfly `j` in a pass. A group's first are adjacent, and the rest lie at constant offsets.
INLINE auto twiddles_of(const float2* pass, u32 radix, u32 j) {
  const float2* first = pass + ((j & -TWIDDLE_GROUP) * (radix - 1) + j % TWIDDLE_GROUP);
  return [=](u32 r, float2 x) { return r > 0 ? x * __ldg(first + (r - 1) * TWIDDLE_GROUP) : x; };
}

INLINE const float2* after_pass(const float2* pass, u32 radix, u32 stride) {
  return pass + ((stride + TWIDDLE_GROUP - 1) & -TWIDDLE_GROUP) * (radix - 1);
}

// Runs the passes `radices` on `rows` of `span` points, which lie `pitch` apart. If `from_first`, the rows are still
// one transform, and the first pass works across them. Waits for the team before and after.
template <bool ROOMY, class Points>
INLINE void passes(Points points, u32 rows, u32 pitch, u32 span, u64 radices, const float2* twiddles, bool from_first, Team team) {
  u32 total = rows * span;
  team.sync();
  for (; radices; radices >>= RADIX_BITS, from_first = false) {
    u32 radix_now = radices & RADIX_MASK, count = total / radix_now, stride = from_first ? span : span / radix_now;
    u32 step = from_first ? pitch : stride, across = from_first ? 1 : rows, a_row = count / across;
    SmallDivisor by_rows(across), by_stride(stride);
    with_radix<ROOMY>(radix_now, [&](auto radix) {
#pragma unroll 1
      for (u32 number = team.rank; number < count; number += team.size) {
        // Shared memory wants adjacent threads on adjacent rows, and global memory wants them on adjacent points.
        u32 within = Points::BANKED ? by_rows.into(number) : number % a_row;
        u32 row = Points::BANKED ? number - within * across : number / a_row;
        u32 j = within - (Points::BANKED ? by_stride.into(within) : within / stride) * stride;
        u32 first = row * pitch + (within - j) * radix.value + j, end = anew(first + radix.value * step), back = anew(step);
        butterfly<radix.value>([&](u32 r) { return points[first + r * step]; }, twiddles_of(twiddles, radix.value, j),
                               [&](u32, float2 x) { points[end -= back] = x; });
      }
    });
    twiddles = after_pass(twiddles, radix_now, stride);
    span = stride;
    team.sync();
  }
}

// Not inlined: one copy of the butterflies serves every caller.
template <class Points>
__device__ __noinline__ void all_passes(Points points, u32 pitch, u32 span, u64 radices, const float2* twiddles, Team team) {
  passes<false>(points, radices & RADIX_MASK, pitch, span, radices, twiddles, true, team);
}

template <class Points>
INLINE void fft(Points points, const FftPlan& plan, Team team) {
  all_passes(points, plan.pitch, plan.span, plan.radices, plan.twiddles, team);
}

// Calls `store(i, load(i))` for each i below `count`, with BATCH loads in flight in every thread.
template <int BATCH, class Load, class Store>
INLINE void for_each(Team team, u32 count, Load load, Store store) {
#pragma unroll 1
  for (u32 first = team.rank; first < count; first += BATCH * team.size) {
    decltype(load(0)) values[BATCH];
#pragma unroll
    for (int n = 0; n < BATCH; n++) values[n] = load(min(first + n * team.size, count - 1));
#pragma unroll
    for (int n = 0; n < BATCH; n++)
      if (first + n * team.size < count) store(first + n * team.size, values[n]);
  }
}
