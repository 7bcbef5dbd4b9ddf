// unpack: raw frames to floats in the block ring, full scale 1.0. One item is a tile of whole frames.
// Reads the tile once, 16 B a thread, into shared memory; writes 8 B a sample, or 4 B if paired, coalesced.
#pragma once
#include "fft.cuh"

enum : u32 { HPSDR24, CF32, CS24, CS16, CS8, CU8, S16, CS32, F32, S16_RANDOMIZED };

INLINE float2 fractions(u32 re, u32 im) { return {(int)re * 0x1p-31f, (int)im * 0x1p-31f}; }

// NaN fails the comparison too.
INLINE float tamed(u32 bits) { return fabsf(__uint_as_float(bits)) <= FLOAT_LIMIT ? __uint_as_float(bits) : 0.0f; }

// The sample that starts at `byte` of the tile.
INLINE float2 decode_at(u32 encoding, u32 byte) {
  const u32* words = (const u32*)shared_memory + byte / 4;
  u32 low = __funnelshift_r(words[0], words[1], byte * 8), high = __funnelshift_r(words[1], words[2], byte * 8);
  switch (encoding) {
    // Big-endian, and the imaginary part comes first.
    case HPSDR24: return fractions(__byte_perm(low, high, 0x3450) & ~255u, __byte_perm(low, 0, 0x0124));
    case CF32: return {tamed(low), tamed(high)};
    case CS24: return fractions(low << 8, __byte_perm(low, high, 0x5430) & ~255u);
    case CS16: return fractions(low << 16, low & 0xffff0000);
    case CS8: return fractions(low << 24, low << 16 & 0xff000000);
    case CU8: return {((low & 255) - 127.5f) / 128, ((low >> 8 & 255) - 127.5f) / 128};
    case S16: return fractions(low << 16, 0) * 2.0f;
    case S16_RANDOMIZED: return fractions((low ^ (low & 1 ? 0xfffe : 0)) << 16, 0) * 2.0f;
    case F32: return {2 * tamed(low), 0};
    default: return fractions(low, high);
  }
}

INLINE void run(const Unpack& job, u32 item) {
  u32 tile_row = item * job.tile_frames * job.rows;
  u32 first = max(tile_row, job.skip) - tile_row;
  u32 end = min(job.tile_frames * job.rows, job.skip + job.samples - tile_row);
  u64 tile = (u64)job.frames + (u64)item * job.tile_frames * job.frame_bytes;
  u32 misalignment = tile & 15;
  if (job.frames) {
    u32 bytes = misalignment + (end + job.rows - 1) / job.rows * job.frame_bytes;
    // Past every cache: the host rewrites these addresses while the resident kernel runs.
    for_each<2>(whole_block(), (bytes + 15) / 16, [&](u32 i) { return __ldcv((const uint4*)(tile - misalignment) + i); },
                [&](u32 i, uint4 words) { shared_memory[i] = words; });
  }
  __syncthreads();

  SmallDivisor by_rows(job.rows);
  for (u32 row = first + threadIdx.x; row < end; row += blockDim.x) {
    u32 frame = by_rows.into(row);
    u32 byte = misalignment + frame * job.frame_bytes + job.header_bytes + (row - frame * job.rows) * job.row_stride;
    u64 at = wrap(job.position + tile_row + row - job.skip, job.ring_len);
#pragma unroll 1
    for (u32 receiver = 0; receiver < job.receivers; receiver++, byte += job.receiver_stride, at += job.ring_len) {
      float2 sample = job.frames ? decode_at(job.encoding, byte) : float2{0, 0};
      if (job.paired) ((float*)job.ring)[at] = sample.x;
      else job.ring[at] = sample;
    }
  }
}
