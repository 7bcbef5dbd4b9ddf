// transform: a receiver's forward FFT. One item is a tile of adjacent lines. Reads 8 B a point and writes 8 B.
//
// A transform that fits shared memory is a single line. A larger one is a matrix, in two steps: its columns, with
// a twiddle, written as rows; then the columns of that, which leaves the bins in order.
#pragma once
#include "fft.cuh"

INLINE void run(const Transform& job, u32 item) {
  Team team = whole_block();
  SharedPoints points{0};
  u32 size = job.fft.size, tile = 1 << job.tile_log2, tiles = (job.lines + tile - 1) >> job.tile_log2;
  u32 matrix = item / tiles, first_line = item % tiles << job.tile_log2, lines = min(tile, job.lines - first_line);
  const float2* input = job.input + (u64)matrix * job.input_len;
  float2* output = job.output + (u64)matrix * job.lines * size;
  auto sample = [&](u32 index) { return input[wrap(job.input_start + index, job.input_len)]; };
  // Across columns, adjacent threads take adjacent lines. In a last, narrow tile the spare ones idle.
  auto line_of = [&](u32 i) { return i & (tile - 1); };
  auto point_of = [&](u32 i) { return i >> job.tile_log2; };

  if (job.flags & COLUMNS_IN) {
    for_each<8>(team, tile * size, [&](u32 i) { return sample(point_of(i) * job.lines + first_line + min(line_of(i), lines - 1)); },
                [&](u32 i, float2 x) { points[line_of(i) * size + point_of(i)] = x; });
  } else {
    for_each<8>(team, lines * size, [&](u32 i) { return sample(first_line * size + i); }, [&](u32 i, float2 x) { points[i] = x; });
  }

  fft(points, job.fft, team, lines);

  if (job.flags & COLUMNS_OUT) {
    for_each<4>(team, tile * size, [&](u32 i) { return points[line_of(i) * size + __ldg(job.fft.order + point_of(i))]; },
                [&](u32 i, float2 x) { if (line_of(i) < lines) output[point_of(i) * job.lines + first_line + line_of(i)] = x; });
    return;
  }
  auto bin = [&](u32 i) {
    u32 line_start = __umulhi(i, job.fft.reciprocal) * size;
    return points[line_start + __ldg(job.fft.order + (i - line_start))];
  };
  if (job.flags & TWIDDLE) {
    u64 unit = ~0ull / (job.lines * size);
    for_each<2>(team, lines * size, bin, [&](u32 i, float2 x) {
      u32 line = __umulhi(i, job.fft.reciprocal);
      output[first_line * size + i] = x * phasor(-unit * ((first_line + line) * (i - line * size)));
    });
  } else {
    for_each<8>(team, lines * size, bin, [&](u32 i, float2 x) { output[first_line * size + i] = x; });
  }
}
