// pack: the unpacker's mirror image. Headphone audio into 512-byte frames for the radio, one thread a row.
// Reads 4 B and writes 8 B, coalesced. A frame's first row is left as zeros for the host's sync and control bytes.
#pragma once
#include "complex.cuh"

INLINE void run(const Pack& job, u32 item) {
  u32 row = item * blockDim.x + threadIdx.x;
  if (row >= job.rows) return;
  float audio = row % 64 ? __ldcv(job.audio + (row - row / 64 - 1)) : 0;
  // NaN converts to zero.
  int level = max(-32768, min(32767, __float2int_rn(audio * 32768)));
  // Left and right, big-endian; then transmit I and Q, which are always zero.
  job.frames[row] = {__byte_perm(level, 0, 0x0101), 0};
}
