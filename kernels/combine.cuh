// combine: a user's postfix program, one thread a sample. Reads 8 B for each use of a receiver, and writes 8 B.
// The top of the stack is a register. The rest is a column of shared memory for each thread, so no two conflict.
// Every thread is at the same instruction, so fetching it is one broadcast and the switch never diverges.
#pragma once
#include "complex.cuh"

// As ozyd-dsp's Operation, after the two that push.
enum : u32 {
  RECEIVER, CONSTANT, NEGATE, CONJ, ABS, ARG, RE, IM, EXP, SQRT, ADD, SUBTRACT, MULTIPLY, DIVIDE, MIN, MAX,
  LESS, LESS_OR_EQUAL, GREATER, GREATER_OR_EQUAL, EQUAL, NOT_EQUAL, IF
};

INLINE float norm(float2 a) { return a.x * a.x + a.y * a.y; }

INLINE float2 unary(u32 code, float2 a) {
  switch (code) {
    case NEGATE: return {-a.x, -a.y};
    case CONJ: return conjugate(a);
    case ABS: return {sqrtf(norm(a)), 0};
    // Adding zero turns -0 into +0, so that a negative real number lies on the upper side of the cut.
    case ARG: return {atan2f(a.y + 0.0f, a.x + 0.0f), 0};
    case RE: return {a.x, 0};
    case IM: return {a.y, 0};
    case EXP: return float2{cosf(a.y), sinf(a.y)} * expf(a.x);
    default: {
      float larger = sqrtf((hypotf(a.x, a.y) + fabsf(a.x)) / 2), smaller = larger == 0 ? 0 : fabsf(a.y) / (2 * larger);
      return {a.x < 0 ? smaller : larger, copysignf(a.x < 0 ? larger : smaller, a.y + 0.0f)};
    }
  }
}

INLINE float2 binary(u32 code, float2 a, float2 b) {
  switch (code) {
    case ADD: return a + b;
    case SUBTRACT: return a - b;
    case MULTIPLY: return a * b;
    case DIVIDE: {
      float2 product = a * conjugate(b);
      return {product.x / norm(b), product.y / norm(b)};
    }
    case MIN: return {fminf(a.x, b.x), 0};
    case MAX: return {fmaxf(a.x, b.x), 0};
    case LESS: return {float(a.x < b.x), 0};
    case LESS_OR_EQUAL: return {float(a.x <= b.x), 0};
    case GREATER: return {float(a.x > b.x), 0};
    case GREATER_OR_EQUAL: return {float(a.x >= b.x), 0};
    default: return {float((a.x == b.x && a.y == b.y) == (code == EQUAL)), 0};
  }
}

INLINE void run(const Combine& job, u32 item) {
  u32 sample = item * job.lanes + threadIdx.x;
  if (threadIdx.x >= job.lanes || sample >= job.samples) return;
  float2* samples = job.ring + wrap(job.position + sample, job.ring_len);
  float2* stack = (float2*)shared_memory + threadIdx.x;
  float2 top = {0, 0};
  for (u32 next = 0; next < job.length; next++) {
    Instruction instruction = job.program[next];
    if (instruction.code <= CONSTANT) {
      *stack = top;
      stack += job.lanes;
      top = instruction.code == CONSTANT ? instruction.constant : samples[(u64)instruction.receiver * job.ring_len];
    } else if (instruction.code < ADD) {
      top = unary(instruction.code, top);
    } else if (instruction.code < IF) {
      stack -= job.lanes;
      top = binary(instruction.code, *stack, top);
    } else {
      stack -= 2 * job.lanes;
      if (stack->x != 0) top = stack[job.lanes];
    }
  }
  // NaN fails the comparison too.
  bool usable = fabsf(top.x) <= FLOAT_LIMIT && fabsf(top.y) <= FLOAT_LIMIT;
  samples[(u64)job.receiver * job.ring_len] = usable ? top : float2{0, 0};
}
