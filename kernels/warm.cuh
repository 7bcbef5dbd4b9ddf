// Brings a block's tables back into the L1 cache, which the fence before each answer empties. The resident kernel does
// it while it waits, since the next block will most likely have the same steps. Reads 4 B of every 32.
#pragma once
#include "fft.cuh"

// Returns a sum of what it read, which the caller must seem to need.
INLINE u32 touch(Team team, const void* start, u32 bytes) {
  u32 sum = 0;
#pragma unroll 4
  for (u32 byte = 32 * team.rank; byte < bytes; byte += 32 * team.size) sum += __ldg((const u32*)start + byte / 4);
  return sum;
}

INLINE u32 touch(Team team, const FftPlan& plan) {
  const float2* end = plan.twiddles;
  u32 stride = plan.size;
  for (u64 radices = plan.radices; radices; radices >>= RADIX_BITS)
    end = after_pass(end, radices & RADIX_MASK, stride /= (u32)radices & RADIX_MASK);
  return touch(team, plan.twiddles, (end - plan.twiddles) * sizeof(float2)) + touch(team, plan.order, plan.size * sizeof(u32));
}

// Only for the first item.
INLINE u32 touch(const Chains& job) {
  u32 number = threadIdx.x / job.team_size;
  if (number >= job.count) return 0;
  Team team{threadIdx.x % job.team_size, job.team_size};
  const Filter& filter = *job.chains[number].filter;
  return touch(team, job.chains + number, sizeof(Chain)) + touch(team, &filter, sizeof(Filter)) +
         touch(team, filter.weights, filter.weight_count * sizeof(float)) + touch(team, filter.coarse_fft);
}

// For a grid of one thread block: the barriers between several empty the cache again.
INLINE void warm(const Step* steps, u32 count) {
  __shared__ volatile u32 sink;
  u32 sum = 0;
  for (const Step* step = steps; step < steps + count; step++) {
    if (step->kind == TRANSFORM) sum += touch(whole_block(), step->transform.fft);
    if (step->kind == CHAINS) sum += touch(step->chains);
  }
  if (__syncthreads_or(sum == ~0u) && threadIdx.x == 0) sink = sum;
}
