// chains: every stage of a chain, fused. One team takes one chain; an item is as many as the thread block has teams.
// A plain chain reads 12 B a bin (the bin and its weight, both cached) and writes 8 B a sample.
#pragma once
#include "fft.cuh"

// As in ozyd-dsp's Resampler and Sharp.
constexpr u32 TAPS = 16, AHEAD = 8, BEHIND = 7, PHASE_BITS = 6, RUN = 64;

// Fills `points` with the conjugates of the chain's weighted bins. `bin(k)` is bin k of the forward transform.
template <int BATCH, class Points, class Bin>
INLINE void weigh(const Chains& job, const Chain& chain, const Filter& filter, Points points, Team team, Bin bin) {
  u32 size = filter.coarse_fft.size;
  auto weighted = [&](u32 i) { return conjugate(bin(wrap(chain.first_bin + i, job.bins))) * filter.weights[i]; };
  for (u32 i = filter.weight_count + team.rank; i < size; i += team.size) points[place(filter.coarse_fft, i)] = {0, 0};
  for_each<BATCH>(team, min(size, filter.weight_count), weighted, [&](u32 i, float2 x) { points[place(filter.coarse_fft, i)] = x; });
  // Each thread folds onto the points that it wrote itself.
  for (u32 fold = size; fold < filter.weight_count; fold += size)
    for (u32 i = team.rank; i < min(size, filter.weight_count - fold); i += team.size) {
      float2& point = points[place(filter.coarse_fft, i)];
      point = point + weighted(fold + i);
    }
}

// Weighs the chain's bins, transforms them back, and takes out the rest of its frequency.
template <class Points>
INLINE void coarse_stage(const Chains& job, const Chain& chain, const Filter& filter, Points points, Team team, float2* output) {
  auto of_pairs = [&](u32 k) {
    u32 pairs = job.bins / 2, direct = wrap(k, pairs);
    return separated(chain.bins[direct], chain.bins[wrap(pairs - direct, pairs)], job.bin_step * k);
  };
  if (job.bin_step) weigh<2>(job, chain, filter, points, team, of_pairs);
  else weigh<6>(job, chain, filter, points, team, [&](u32 k) { return chain.bins[k]; });
  fft(points, filter.coarse_fft, team);
  u64 start = chain.start + chain.per_block * job.block;
  for_each<4>(team, filter.hop, [&](u32 i) { return points[__ldg(filter.coarse_fft.order + filter.skip + i)]; },
              [&](u32 i, float2 x) { output[i] = conjugate(x) * phasor(start + chain.per_sample * i); });
}

// Partitioned convolution. `inputs` holds the even block's samples, then the odd one's.
template <class Points>
INLINE void sharp_stage(u64 block, const Filter& filter, const float2* inputs, float2* spectra, Points points, Team team, float2* output) {
  const FftPlan& plan = filter.sharp_fft;
  u32 size = plan.size, hop = filter.hop, older = block & 1 ? 0 : hop, newest = block % filter.partitions;
  team.sync();
  for_each<4>(team, size, [&](u32 i) { return i < 2 * hop ? inputs[wrap(older + i, 2 * hop)] : float2{0, 0}; },
              [&](u32 i, float2 x) { points[place(plan, i)] = x; });
  fft(points, plan, team);
  for_each<4>(team, size, [&](u32 i) { return points[__ldg(plan.order + i)]; }, [&](u32 i, float2 x) { spectra[newest * size + i] = x; });
  team.sync();

  for (u32 bin = team.rank; bin < size; bin += team.size) {
    float2 total = {0, 0};
    for (u32 first = 0; first < filter.partitions; first += RUN) {
      float2 sum = {0, 0};
      for (u32 age = first; age < min(first + RUN, filter.partitions); age++)
        sum = sum + spectra[wrap(newest + filter.partitions - age, filter.partitions) * size + bin] * filter.responses[age * size + bin];
      total = total + sum;
    }
    points[place(plan, bin)] = conjugate(total);
  }
  fft(points, plan, team);
  for_each<4>(team, hop, [&](u32 i) { return points[__ldg(plan.order + hop + i)]; }, [&](u32 i, float2 x) { output[i] = conjugate(x); });
}

// `input` holds the previous block's last TAPS samples, then this block's.
INLINE void resampling_stage(const Chains& job, const Filter& filter, float2* input, Team team, float2* output) {
  auto position = [&](u64 n) { return (i64)(n * filter.step_whole + __umul64hi(n, filter.step_fraction)); };
  i64 origin = (i64)(job.block * filter.hop) - filter.delay - TAPS, from = origin + TAPS - AHEAD;
  // The block's first output is the first at or after `from`. An estimate saves dividing 128 bits.
  u64 first = fmax(from / (filter.step_whole + filter.step_fraction * 0x1p-64) * (1 - 1e-15) - 1, 0.0);
  while (position(first) < from) first++;
  team.sync();

  for (u64 n = first + team.rank; position(n) < from + filter.hop; n += team.size) {
    u64 fraction = n * filter.step_fraction;
    const float4* terms = job.resampler_table + (fraction >> (64 - PHASE_BITS)) * 3 * TAPS / 4;
    float x = (u32)(fraction << PHASE_BITS >> 40) * 0x1p-24f - 0.5f;
    const float2* samples = input + (position(n) - BEHIND - origin);
    float2 sum = {0, 0};
    for (u32 i = 0; i < TAPS / 4; i++, samples += 4) {
      float4 a = terms[i], b = terms[TAPS / 4 + i], c = terms[TAPS / 2 + i];
      sum = sum + samples[0] * (a.x + x * (b.x + x * c.x)) + samples[1] * (a.y + x * (b.y + x * c.y)) +
            samples[2] * (a.z + x * (b.z + x * c.z)) + samples[3] * (a.w + x * (b.w + x * c.w));
    }
    output[n - first] = sum;
  }

  float2 kept = input[filter.hop + team.rank % TAPS];
  team.sync();
  if (team.rank < TAPS) input[team.rank] = kept;
}

template <class Points>
INLINE void run_chain(const Chains& job, const Chain& chain, Points points, Team team) {
  const Filter& filter = *chain.filter;
  bool sharp = filter.responses, resampled = filter.step_whole | filter.step_fraction;
  float2* spectra = chain.state + 2 * filter.hop;
  float2* resampling = sharp ? spectra + filter.partitions * filter.sharp_fft.size : chain.state;
  float2* output = job.output + chain.output;
  float2* filtered = resampled ? resampling + TAPS : output;

  coarse_stage(job, chain, filter, points, team, sharp ? chain.state + (job.block & 1) * filter.hop : filtered);
  if (sharp) sharp_stage(job.block, filter, chain.state, spectra, points, team, filtered);
  if (resampled) resampling_stage(job, filter, resampling, team, output);
}

INLINE void run(const Chains& job, u32 item) {
  u32 team_number = threadIdx.x / job.team_size, number = item * (blockDim.x / job.team_size) + team_number;
  if (number >= job.count) return;
  Team team{threadIdx.x % job.team_size, job.team_size};
  const Chain chain = job.chains[number];
  if (chain.spill) run_chain(job, chain, SpilledPoints{chain.spill}, team);
  else run_chain(job, chain, SharedPoints{team_number * job.team_points}, team);
}
