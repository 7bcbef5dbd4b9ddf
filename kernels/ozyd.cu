// The entry points. Each stage is a __device__ function of a Step, so a launch and the resident kernel run one code.
#include "chain.cuh"
#include "combine.cuh"
#include "pack.cuh"
#include "resident.cuh"
#include "spectrum.cuh"
#include "transform.cuh"
#include "unpack.cuh"
#include "warm.cuh"

// copy: what `ozyd bench` times each route across the bus with. Reads 16 B a thread, writes 16 B.
INLINE void run(const Copy& job, u32 item, u32 items) {
  for (u64 i = item * blockDim.x + threadIdx.x; i < job.count; i += items * blockDim.x) job.to[i] = __ldcv(job.from + i);
}

#define KERNEL extern "C" __global__ void

KERNEL unpack(Step step) { run(step.unpack, blockIdx.x); }
// 80 registers. With 64, a pass of radix 16 loses a fifth of its speed.
KERNEL __launch_bounds__(256, 3) transform(Step step) { run<false>(step.transform, blockIdx.x); }
KERNEL __launch_bounds__(512, 1) chains(Step step) { run(step.chains, blockIdx.x); }
KERNEL __launch_bounds__(512, 1) frames(Step step) { run(step.frames, blockIdx.x, gridDim.x); }
KERNEL row(Step step) { run(step.row, blockIdx.x); }
KERNEL __launch_bounds__(512) combine(Step step) { run(step.combine, blockIdx.x); }
KERNEL pack(Step step) { run(step.pack, blockIdx.x); }
KERNEL copy(Step step) { run(step.copy, blockIdx.x, gridDim.x); }

// Runs each list of steps that the host posts, with no launch and no copy, until told or left alone.
KERNEL __launch_bounds__(512, 1) resident(Mailbox* mailbox, const u32* parking, Rendezvous* rendezvous, u32 command) {
  __shared__ Step steps[MAILBOX_STEPS];
  u32 arrivals = 0;
  while ((command = next_command(mailbox, parking, rendezvous, steps, command)) != LEAVE) {
    u32 count = command & 255;
    for (u32 number = 0; number < count; number++) {
      const Step& step = steps[number];
      for (u32 item = blockIdx.x; item < step.items; item += gridDim.x) {
        // Copies, which stay in registers.
        switch (step.kind) {
          case UNPACK: run(Unpack(step.unpack), item); break;
          case TRANSFORM: run<true>(Transform(step.transform), item); break;
          case CHAINS: run(Chains(step.chains), item); break;
          case FRAMES: run(Frames(step.frames), item, step.items); break;
          case ROW: run(Row(step.row), item); break;
          case COMBINE: run(Combine(step.combine), item); break;
          case COPY: run(Copy(step.copy), item, step.items); break;
        }
        __syncthreads();
      }
      meet(rendezvous, arrivals);
    }
    if (blockIdx.x == 0 && threadIdx.x == 0) {
      // The barriers put every thread's output before this fence, and the fence puts it before the answer.
      __threadfence_system();
      *(volatile u32*)&mailbox->done = command;
    }
    __syncthreads();
    if (gridDim.x == 1) warm(steps, count);
  }
}
