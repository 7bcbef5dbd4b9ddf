// The mixed-radix forward FFT that every stage uses. An inverse is the same between two conjugations.
//
// It decimates in frequency, in place, so it needs one buffer, one barrier a pass and no particular number of
// threads. Bin k ends at order[k], and whoever reads it next undoes that for nothing.
// A pass reads and writes each point once (16 B of shared memory) and reads one twiddle (8 B, cached).
#pragma once
#include "butterfly.cuh"

// The threads that share a buffer: one warp, or the whole thread block.
struct Team {
  u32 rank, size;
  INLINE void sync() const { size == 32 ? __syncwarp() : __syncthreads(); }
};

INLINE Team whole_block() { return {threadIdx.x, blockDim.x}; }

// Padded, so that strides of 16 and 256 points spread over the banks. `padded` in fft.rs is the twin.
struct SharedPoints {
  u32 base;
  INLINE float2& operator[](u32 i) const { return ((float2*)shared_memory)[base + i + (i >> 4) + (i >> 8)]; }
};

// For transforms that outgrow shared memory.
struct SpilledPoints {
  float2* base;
  INLINE float2& operator[](u32 i) const { return base[i]; }
};

template <int RADIX, class Points>
INLINE u32 fft_pass(Points points, u32 total, u32 span, const float2* twiddles, Team team) {
  u32 stride = span / RADIX;
#pragma unroll 1
  for (u32 butterfly = team.rank; butterfly < total / RADIX; butterfly += team.size) {
    u32 j = butterfly % stride, first = (butterfly - j) * RADIX + j;
    float2 x[RADIX];
#pragma unroll
    for (int r = 0; r < RADIX; r++) x[r] = points[first + r * stride];
    dft(x);
    if (stride > 1) {
#pragma unroll
      for (int r = 1; r < RADIX; r++) x[r] = x[r] * __ldg(twiddles + ((r - 1) * stride + j));
    }
#pragma unroll
    for (int r = 0; r < RADIX; r++) points[first + r * stride] = x[r];
  }
  return stride;
}

// Transforms `total` points, as lines of `size` one after another. Waits for the team before and after.
// Not inlined: one copy of the butterflies serves every caller.
template <class Points>
__device__ __noinline__ void fft_lines(Points points, u32 total, u32 size, u64 radices, const float2* twiddles, Team team) {
  team.sync();
  for (u32 span = size; radices; radices >>= 5) {
    u32 stride = 1;
    switch (radices & 31) {
#define PASS(RADIX) case RADIX: stride = fft_pass<RADIX>(points, total, span, twiddles, team); break;
      PASS(2) PASS(3) PASS(4) PASS(5) PASS(6) PASS(8) PASS(9) PASS(10) PASS(12) PASS(15) PASS(16)
#undef PASS
    }
    twiddles += span - stride;
    span = stride;
    team.sync();
  }
}

template <class Points>
INLINE void fft(Points points, const FftPlan& plan, Team team, u32 lines = 1) {
  fft_lines(points, lines * plan.size, plan.size, plan.radices, plan.twiddles, team);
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
