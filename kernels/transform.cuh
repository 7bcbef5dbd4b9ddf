// transform: a receiver's forward FFT. One item is a tile of adjacent lines. Reads 8 B a point and writes 8 B.
//
// A transform that fits shared memory is a single line. A larger one is a matrix, in two steps: its columns, with
// a twiddle, written as rows; then the columns of that, which leaves the bins in order.
// The first pass reads global memory and the last writes it, so only the passes between cost a trip through shared.
// Points go past the L1 cache, which leaves it to the twiddles.
#pragma once
#include "fft.cuh"

// Calls `work(line, j)` for `a_line` butterflies in each line of a tile. Adjacent threads get adjacent addresses:
// along rows they take adjacent points, and across columns adjacent lines.
template <class Work>
INLINE void each_butterfly(u32 lines, u32 a_line, bool columns, Work work) {
  u32 fastest = columns ? lines : a_line;
  SmallDivisor by_fastest(fastest);
#pragma unroll 1
  for (u32 number = threadIdx.x; number < lines * a_line; number += blockDim.x) {
    u32 slow = by_fastest.into(number), fast = number - slow * fastest;
    work(columns ? fast : slow, columns ? slow : fast);
  }
}

template <bool ROOMY>
INLINE void run(const Transform& job, u32 item) {
  SharedPoints points{0};
  const FftPlan& plan = job.fft;
  u32 matrix = item / job.tiles, first_line = item % job.tiles * job.tile, lines = min(job.tile, job.lines - first_line);
  u32 rows = plan.radices & RADIX_MASK, last_shift = (63 - __clzll(plan.radices)) / RADIX_BITS * RADIX_BITS;

  with_radix<ROOMY>(rows, [&](auto radix) {
    constexpr u32 RADIX = decltype(radix)::value;
    const float2* input = job.input + (u64)matrix * job.input_len;
    bool columns = job.flags & COLUMNS_IN;
    u32 point_step = columns ? job.lines : 1, line_step = columns ? 1 : plan.size, step = plan.span * point_step;
    each_butterfly(lines, plan.span, columns, [&](u32 line, u32 j) {
      u32 from = job.input_start + (first_line + line) * line_step + j * point_step;
      float2* to = &points[line * rows * plan.pitch + j];
      butterfly<RADIX>([&](u32 r) { return __ldcg(input + wrap(from + r * step, job.input_len)); },
                       twiddles_of(plan.twiddles, RADIX, j), [&](u32 r, float2 x) { to[r * plan.pitch] = x; });
    });
  });

  u64 between = (plan.radices & ((1ull << last_shift) - 1)) >> RADIX_BITS;
  passes<ROOMY>(points, lines * rows, plan.pitch, plan.span, between, after_pass(plan.twiddles, rows, plan.span), false, whole_block());

  with_radix<ROOMY>(plan.radices >> last_shift, [&](auto radix) {
    constexpr u32 RADIX = decltype(radix)::value;
    float2* output = job.output + (u64)matrix * job.lines * plan.size;
    bool columns = job.flags & COLUMNS_OUT;
    u32 point_step = columns ? job.lines : 1, line_step = columns ? 1 : plan.size, a_line = plan.size / RADIX;
    each_butterfly(lines, a_line, columns, [&](u32 line, u32 j) {
      const float2* from = &points[line * rows * plan.pitch + __ldg(plan.order + j)];
      u32 to = (first_line + line) * line_step + j * point_step, step = a_line * point_step;
      butterfly<RADIX>([&](u32 r) { return from[r]; },
                       [&](u32 r, float2 x) { return job.twiddles ? x * __ldg(job.twiddles + (to + r * step)) : x; },
                       [&](u32 r, float2 x) { __stcg(output + (to + r * step), x); });
    });
  });
}
