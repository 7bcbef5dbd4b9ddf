// Complex arithmetic on float2.
#pragma once
#include "plan.cuh"

#define INLINE __device__ __forceinline__

INLINE float2 operator+(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
INLINE float2 operator-(float2 a, float2 b) { return {a.x - b.x, a.y - b.y}; }
INLINE float2 operator*(float2 a, float b) { return {a.x * b, a.y * b}; }
INLINE float2 operator*(float2 a, float2 b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }
INLINE float2 conjugate(float2 a) { return {a.x, -a.y}; }
INLINE float2 times_minus_j(float2 a) { return {a.y, -a.x}; }

INLINE float2 phasor_of_half_turns(float half_turns) {
  float2 result;
  sincospif(half_turns, &result.y, &result.x);
  return result;
}

// `phase` is in 2^-64 turns.
INLINE float2 phasor(u64 phase) { return phasor_of_half_turns((int)(phase >> 32) * 0x1p-31f); }

// Bin k of real samples that were transformed in pairs, from the pairs' bins k and -k. It joins the transforms of the
// even and the odd samples with a twiddle of `phase`.
INLINE float2 separated(float2 direct, float2 mirrored, u64 phase) {
  return (direct + conjugate(mirrored) + times_minus_j(direct - conjugate(mirrored)) * phasor(phase)) * 0.5f;
}

// `index` is less than twice `len`.
INLINE u32 wrap(u32 index, u32 len) { return min(index, index - len); }
