//! The few operations that `pulp` has no portable form of, for each instruction set.

use bytemuck::{Pod, cast, pod_read_unaligned};
use ozyd_dsp::Complex32;
use pulp::{Scalar128b, Simd};

use super::Line;

pub trait Lanes: Simd {
    /// Runs `work`, which must be `#[inline(always)]`, compiled for this instruction set.
    #[inline(always)]
    fn run<T>(self, work: impl FnOnce() -> T) -> T {
        self.vectorize(work)
    }

    /// `a × b + c`, fused where that is one instruction.
    #[inline(always)]
    fn multiply_add(self, a: Self::f32s, b: Self::f32s, c: Self::f32s) -> Self::f32s {
        self.mul_add_f32s(a, b, c)
    }

    /// `c - a × b`, likewise.
    #[inline(always)]
    fn multiply_subtract(self, a: Self::f32s, b: Self::f32s, c: Self::f32s) -> Self::f32s {
        self.negate_mul_add_f32s(a, b, c)
    }

    /// The complex product. It is quickest where `a` comes straight from memory.
    #[inline(always)]
    fn product(self, a: Self::f32s, b: Self::f32s) -> Self::f32s {
        cast(self.mul_c32s(cast(a), cast(b)))
    }

    /// Starts to bring `values` into the cache, where the instruction set has a hint for that.
    #[inline(always)]
    fn prefetch<T: Pod>(self, values: &[T]) {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        for line in bytes.as_chunks::<{ size_of::<Line>() }>().0 {
            self.prefetch_line(&line[0]);
        }
    }

    #[inline(always)]
    fn prefetch_line(self, _byte: &u8) {}

    /// Transposes a square of complex numbers: as many vectors as each holds.
    fn transpose(self, square: &mut [Self::f32s]);

    /// Each of half a vector of `values`, twice.
    fn doubled(self, values: &[f32]) -> Self::f32s;

    /// Packed 24-bit words as floats. It reads a whole vector of `bytes`, and uses three quarters. `shuffle` says which
    /// of 12 bytes each byte of four 32-bit integers is; with its top bit set, none.
    fn unpack_24(self, bytes: &[u8], shuffle: [u8; 16]) -> Self::f32s;
}

impl Lanes for Scalar128b {
    #[inline(always)]
    fn multiply_add(self, a: Self::f32s, b: Self::f32s, c: Self::f32s) -> Self::f32s {
        self.add_f32s(c, self.mul_f32s(a, b))
    }

    #[inline(always)]
    fn multiply_subtract(self, a: Self::f32s, b: Self::f32s, c: Self::f32s) -> Self::f32s {
        self.sub_f32s(c, self.mul_f32s(a, b))
    }

    #[inline(always)]
    fn product(self, a: Self::f32s, b: Self::f32s) -> Self::f32s {
        let [a, b]: [[Complex32; 2]; 2] = cast([a, b]);
        cast([a[0] * b[0], a[1] * b[1]])
    }

    #[inline(always)]
    fn transpose(self, square: &mut [Self::f32s]) {
        bytemuck::cast_slice_mut::<_, Complex32>(square).swap(1, 2);
    }

    #[inline(always)]
    fn doubled(self, values: &[f32]) -> Self::f32s {
        cast([values[0], values[0], values[1], values[1]])
    }

    #[inline(always)]
    fn unpack_24(self, bytes: &[u8], shuffle: [u8; 16]) -> Self::f32s {
        let bytes: [u8; 16] = pod_read_unaligned(&bytes[..16]);
        let words: [i32; 4] = cast(shuffle.map(|at| bytes.get(usize::from(at)).copied().unwrap_or(0)));
        cast(words.map(|word| word as f32))
    }
}

#[cfg(target_arch = "x86_64")]
impl Lanes for pulp::x86::V3 {
    #[inline(always)]
    fn prefetch_line(self, byte: &u8) {
        self.sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(std::ptr::from_ref(byte).cast());
    }

    #[inline(always)]
    fn transpose(self, square: &mut [Self::f32s]) {
        for row in [0, 2] {
            let (a, b) = (cast(square[row]), cast(square[row + 1]));
            square[row] = cast(self.avx._mm256_unpacklo_pd(a, b));
            square[row + 1] = cast(self.avx._mm256_unpackhi_pd(a, b));
        }
        for row in [0, 1] {
            let (a, b) = (cast(square[row]), cast(square[row + 2]));
            square[row] = cast(self.avx._mm256_permute2f128_pd::<0x20>(a, b));
            square[row + 2] = cast(self.avx._mm256_permute2f128_pd::<0x31>(a, b));
        }
    }

    #[inline(always)]
    fn doubled(self, values: &[f32]) -> Self::f32s {
        let values = self.avx._mm256_castps128_ps256(pod_read_unaligned(bytemuck::cast_slice(&values[..4])));
        cast(self.avx2._mm256_permutevar8x32_ps(values, cast([0, 0, 1, 1, 2, 2, 3, 3])))
    }

    #[inline(always)]
    fn unpack_24(self, bytes: &[u8], shuffle: [u8; 16]) -> Self::f32s {
        let spread = cast([0, 1, 2, 0, 3, 4, 5, 0]);
        let groups = self.avx2._mm256_permutevar8x32_epi32(pod_read_unaligned(&bytes[..32]), spread);
        cast(self.avx._mm256_cvtepi32_ps(self.avx2._mm256_shuffle_epi8(groups, cast([shuffle; 2]))))
    }
}

#[cfg(target_arch = "x86_64")]
impl Lanes for pulp::x86::V4 {
    #[inline(always)]
    fn prefetch_line(self, byte: &u8) {
        self.sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(std::ptr::from_ref(byte).cast());
    }

    #[inline(always)]
    fn transpose(self, square: &mut [Self::f32s]) {
        for row in [0, 2, 4, 6] {
            let (a, b) = (cast(square[row]), cast(square[row + 1]));
            square[row] = cast(self.avx512f._mm512_unpacklo_pd(a, b));
            square[row + 1] = cast(self.avx512f._mm512_unpackhi_pd(a, b));
        }
        for (rows, apart) in [([0, 1, 4, 5], 2), ([0, 1, 2, 3], 4)] {
            for row in rows {
                let (a, b) = (cast(square[row]), cast(square[row + apart]));
                square[row] = cast(self.avx512f._mm512_shuffle_f64x2::<0b10_00_10_00>(a, b));
                square[row + apart] = cast(self.avx512f._mm512_shuffle_f64x2::<0b11_01_11_01>(a, b));
            }
        }
    }

    #[inline(always)]
    fn doubled(self, values: &[f32]) -> Self::f32s {
        let values = self.avx512f._mm512_castps256_ps512(pod_read_unaligned(bytemuck::cast_slice(&values[..8])));
        cast(self.avx512f._mm512_permutexvar_ps(cast([0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7]), values))
    }

    #[inline(always)]
    fn unpack_24(self, bytes: &[u8], shuffle: [u8; 16]) -> Self::f32s {
        let spread = cast([0, 1, 2, 0, 3, 4, 5, 0, 6, 7, 8, 0, 9, 10, 11, 0]);
        let groups = self.avx512f._mm512_permutexvar_epi32(spread, pod_read_unaligned(&bytes[..64]));
        cast(self.avx512f._mm512_cvtepi32_ps(self.avx512bw._mm512_shuffle_epi8(groups, cast([shuffle; 4]))))
    }
}

#[cfg(target_arch = "aarch64")]
impl Lanes for pulp::aarch64::Neon {
    #[inline(always)]
    fn transpose(self, square: &mut [Self::f32s]) {
        let (a, b) = (cast(square[0]), cast(square[1]));
        (square[0], square[1]) = (cast(self.neon.vzip1q_f64(a, b)), cast(self.neon.vzip2q_f64(a, b)));
    }

    #[inline(always)]
    fn doubled(self, values: &[f32]) -> Self::f32s {
        cast([values[0], values[0], values[1], values[1]])
    }

    #[inline(always)]
    fn unpack_24(self, bytes: &[u8], shuffle: [u8; 16]) -> Self::f32s {
        let words = self.neon.vqtbl1q_u8(pod_read_unaligned(&bytes[..16]), cast(shuffle));
        cast(self.neon.vcvtq_f32_s32(cast(words)))
    }
}
