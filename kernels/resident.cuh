// The resident kernel's dealings with the host, and between its own thread blocks.
#pragma once
#include "complex.cuh"

// A host that has died or stalled cannot keep the GPU longer than this.
constexpr u64 PATIENCE_NS = 1000000000;
// No post looks like this: the count of steps is too high.
constexpr u32 LEAVE = ~0u;

// In device memory, zeroed before each launch but for `command`, which starts as the mailbox's `done`.
struct Rendezvous {
  u32 command;
  u32 arrivals;
};

INLINE u64 now_ns() {
  u64 time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

INLINE u64 digest(u32 position, u64 word) {
  u64 mixed = (word ^ (u64)position << 56) * 0x9e3779b97f4a7c15;
  return (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15;
}

// For one whole warp. Reading the first steps with the post saves a trip across the bus. The reads have no order
// among themselves, so the seal must show that they are all of one post.
INLINE u32 poll(const Mailbox* mailbox, const u32* parking, Step* steps, u32 last) {
  constexpr u32 ALL = ~0u, HEADER_LANES = sizeof(Step) / 16;
  u32 lane = threadIdx.x;
  const ulonglong2* mine = lane == 1 ? (const ulonglong2*)parking : (const ulonglong2*)mailbox + lane;
  for (u64 deadline = now_ns() + PATIENCE_NS;;) {
    ulonglong2 words;
    asm volatile("ld.volatile.global.v2.u64 {%0, %1}, [%2];" : "=l"(words.x), "=l"(words.y) : "l"(mine));
    if (__any_sync(ALL, lane == 0 ? words.x >> 32 : lane == 1 && (u32)words.x)) return LEAVE;
    u32 posted = __shfl_sync(ALL, (u32)words.x, 0);
    if (posted != last) {
      u32 position = 2 * (lane - HEADER_LANES);
      u64 sum = lane >= HEADER_LANES ? digest(position, words.x) + digest(position + 1, words.y) : lane == 0 ? posted - words.y : 0;
      for (u32 distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(ALL, sum, distance);
      if (sum == 0) {
        if (lane >= HEADER_LANES) ((ulonglong2*)steps)[lane - HEADER_LANES] = words;
        return posted;
      }
    }
    if (__any_sync(ALL, now_ns() > deadline)) return LEAVE;
  }
}

// The next post after `last`, with its steps, or LEAVE. One warp of the grid asks the host and tells the others.
INLINE u32 next_command(const Mailbox* mailbox, const u32* parking, volatile Rendezvous* rendezvous, Step* steps, u32 last) {
  __shared__ u32 command;
  if (blockIdx.x == 0 && threadIdx.x < 32) {
    u32 seen = poll(mailbox, parking, steps, last);
    if (threadIdx.x == 0) rendezvous->command = command = seen;
  } else if (blockIdx.x > 0 && threadIdx.x == 0) {
    u32 seen = last;
    while (seen == last) seen = rendezvous->command;
    command = seen;
  }
  __syncthreads();
  u32 seen = command, fetched = blockIdx.x == 0 ? POLLED_STEPS : 0, word = fetched * sizeof(Step) / 16 + threadIdx.x;
  if (seen != LEAVE && word < (seen & 255) * sizeof(Step) / 16) ((uint4*)steps)[word] = __ldcv((const uint4*)mailbox->steps + word);
  __syncthreads();
  return seen;
}

// A barrier for the whole grid, which a cooperative launch keeps on the GPU all at once.
INLINE void meet(Rendezvous* rendezvous, u32& expected) {
  __syncthreads();
  if (gridDim.x == 1) return;
  expected += gridDim.x;
  if (threadIdx.x == 0) {
    __threadfence();
    atomicAdd(&rendezvous->arrivals, 1);
    while ((int)(*(volatile u32*)&rendezvous->arrivals - expected) < 0) {}
    __threadfence();
  }
  __syncthreads();
}
