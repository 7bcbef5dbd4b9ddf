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

// The next post after `last`, or LEAVE. One thread of the grid asks the host and tells the others, so all agree.
INLINE u32 next_command(volatile Mailbox* mailbox, volatile const u32* parking, volatile Rendezvous* rendezvous, u32 last) {
  __shared__ u32 command;
  if (threadIdx.x == 0) {
    u32 seen = last;
    if (blockIdx.x > 0) {
      while (seen == last) seen = rendezvous->command;
    } else {
      for (u64 deadline = now_ns() + PATIENCE_NS; seen == last;) {
        // Both reads cross the bus at once.
        u64 post = *(volatile u64*)&mailbox->posted;
        u32 park = *parking;
        seen = (u32)post;
        if (seen == last && (post >> 32 | park || now_ns() > deadline)) seen = LEAVE;
      }
      rendezvous->command = seen;
    }
    command = seen;
  }
  __syncthreads();
  return command;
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
