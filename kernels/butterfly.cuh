// Forward DFTs of 2 to 16 points, in registers.
#pragma once
#include "complex.cuh"

// cos(2 pi numerator / denominator) by its series, for the compiler to fold.
__host__ __device__ constexpr double cosine(int numerator, int denominator) {
  double x = 6.283185307179586 * (numerator % denominator) / denominator, term = 1, sum = 1;
  for (int k = 1; k < 24; k++) sum += term *= -x * x / (2 * k * (2 * k - 1));
  return sum;
}

// x times exp(-2 pi j K / N).
template <int K, int N>
INLINE float2 turned(float2 x) {
  constexpr float c = cosine(K, N), s = cosine(4 * K + N, 4 * N);
  if constexpr (K % N == 0) return x;
  else if constexpr (4 * K == N) return times_minus_j(x);
  else if constexpr (2 * K == N) return {-x.x, -x.y};
  else return x * float2{c, s};
}

template <int COLUMNS, int N, int I = 0>
INLINE void turn_matrix(float2 (&x)[N]) {
  x[I] = turned<(I / COLUMNS) * (I % COLUMNS), N>(x[I]);
  if constexpr (I + 1 < N) turn_matrix<COLUMNS, N, I + 1>(x);
}

template <int N>
INLINE void dft(float2 (&x)[N]) {
  if constexpr (N == 2) {
    float2 sum = x[0] + x[1];
    x[1] = x[0] - x[1];
    x[0] = sum;
  } else if constexpr (N == 3) {
    constexpr float sine = cosine(1, 12);
    float2 sum = x[1] + x[2], even = x[0] - sum * 0.5f, odd = times_minus_j(x[1] - x[2]) * sine;
    x[0] = x[0] + sum;
    x[1] = even + odd;
    x[2] = even - odd;
  } else if constexpr (N == 5) {
    constexpr float c1 = cosine(1, 5), c2 = cosine(2, 5), s1 = cosine(1, 20), s2 = cosine(3, 20);
    float2 sum1 = x[1] + x[4], sum2 = x[2] + x[3];
    float2 diff1 = times_minus_j(x[1] - x[4]), diff2 = times_minus_j(x[2] - x[3]);
    float2 even1 = x[0] + sum1 * c1 + sum2 * c2, odd1 = diff1 * s1 + diff2 * s2;
    float2 even2 = x[0] + sum1 * c2 + sum2 * c1, odd2 = diff1 * s2 - diff2 * s1;
    x[0] = x[0] + sum1 + sum2;
    x[1] = even1 + odd1;
    x[2] = even2 + odd2;
    x[3] = even2 - odd2;
    x[4] = even1 - odd1;
  } else {
    // As a matrix: its columns, a twiddle, then its rows.
    constexpr int ROWS = N > 4 && N % 4 == 0 ? 4 : N % 2 == 0 ? 2 : 3, COLUMNS = N / ROWS;
    float2 matrix[N], column[ROWS], row[COLUMNS];
#pragma unroll
    for (int c = 0; c < COLUMNS; c++) {
#pragma unroll
      for (int r = 0; r < ROWS; r++) column[r] = x[r * COLUMNS + c];
      dft(column);
#pragma unroll
      for (int r = 0; r < ROWS; r++) matrix[r * COLUMNS + c] = column[r];
    }
    turn_matrix<COLUMNS>(matrix);
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
#pragma unroll
      for (int c = 0; c < COLUMNS; c++) row[c] = matrix[r * COLUMNS + c];
      dft(row);
#pragma unroll
      for (int c = 0; c < COLUMNS; c++) x[r + ROWS * c] = row[c];
    }
  }
}
