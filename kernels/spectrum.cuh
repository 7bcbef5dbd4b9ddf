// frames: window, fold, transform and add up power. Each item takes its share of the frames, into sums of its own,
// so the result does not depend on timing. Reads 48 B a point, mostly cached, and updates 8 B.
// row: adds the items' sums, turns them into dBFS and clears them. One thread a bin.
#pragma once
#include "fft.cuh"

// As in ozyd-dsp's SpectrumPlan.
constexpr u32 FOLDS = 4;

template <class Points>
INLINE void add_frames(const Frames& job, u32 item, u32 items, Points points) {
  Team team = whole_block();
  u32 size = job.fft.size;
  double* power = job.power + (u64)item * size;
  for (u32 frame = item; frame < job.frames; frame += items) {
    u32 start = wrap(job.position + (u32)((job.fraction + frame * job.spacing) >> 32), job.ring_len);
    auto folded = [&](u32 i) {
      float2 sum = {0, 0};
#pragma unroll
      for (u32 fold = 0; fold < FOLDS; fold++, i += size) sum = sum + job.ring[wrap(start + i, job.ring_len)] * job.window[i];
      return sum;
    };
    auto folded_pair = [&](u32 pair) {
      auto weighted = [&](u32 i) { return ((const float*)job.ring)[wrap(start + i, job.ring_len)] * job.window[i]; };
      float2 sum = {0, 0};
#pragma unroll
      for (u32 fold = 0; fold < FOLDS; fold++, pair += size) sum = sum + float2{weighted(2 * pair), weighted(2 * pair + 1)};
      return sum;
    };
    auto put = [&](u32 i, float2 x) { points[place(job.fft, i)] = x; };
    if (job.bin_step) for_each<1>(team, size, folded_pair, put);
    else for_each<2>(team, size, folded, put);
    fft(points, job.fft, team);

    auto bin = [&](u32 i) { return points[__ldg(job.fft.order + i)]; };
    auto add = [&](u32 i, float2 x) { power[i] += x.x * x.x + x.y * x.y; };
    if (job.bin_step) for_each<2>(team, size, [&](u32 i) { return separated(bin(i), bin(wrap(size - i, size)), job.bin_step * i); }, add);
    else for_each<4>(team, size, bin, add);
    team.sync();
  }
}

INLINE void run(const Frames& job, u32 item, u32 items) {
  if (job.spill) add_frames(job, item, items, SpilledPoints{job.spill + (u64)item * (job.fft.radices & RADIX_MASK) * job.fft.pitch});
  else add_frames(job, item, items, SharedPoints{0});
}

INLINE void run(const Row& job, u32 item) {
  u32 bin = item * blockDim.x + threadIdx.x;
  if (bin >= job.bins) return;
  double* power = job.power + wrap(job.first_bin + bin, job.size);
  double sum = 0;
  for (u32 part = 0; part < job.parts; part++) sum += power[(u64)part * job.size];
  for (u32 part = 0; part < job.parts; part++) power[(u64)part * job.size] = 0;
  job.output[bin] = fmaxf(10 * log10f(sum * job.scale), job.floor_db);
}
