#include <immintrin.h>

#define VARIANT attention_avx512
#define VARIANT_NAME "avx512"
#define LANES 16
#define PANEL_ROWS 6
#define PANEL_VECTORS 4
typedef __m512i dot_sums;
#include "vector.h"

INLINE vec splat(float x) { return _mm512_set1_ps(x); }
INLINE vec multiply_add(vec a, vec b, vec c) { return _mm512_fmadd_ps(a, b, c); }
INLINE vec larger(vec a, vec b) { return _mm512_max_ps(a, b); }
INLINE bool any(ivec lanes) { return _mm512_movepi32_mask((__m512i)lanes); }
INLINE vec load_halves(const void *from) { return _mm512_cvtph_ps(_mm256_loadu_si256(from)); }
INLINE vec splat_half(uint16_t half) { return _mm512_cvtph_ps(_mm256_set1_epi16((short)half)); }
INLINE vec load_bytes(const void *from) { return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128(from))); }

INLINE vec square_root(vec x) { return _mm512_sqrt_ps(x); }
INLINE ivec larger_integer(ivec a, ivec b) { return (ivec)_mm512_max_epi32((__m512i)a, (__m512i)b); }
INLINE ivec join_halves(uvec low, uvec high) { return (ivec)((low & 0xffff) | high << 16); }
INLINE ivec splat_integer(int32_t x) { return (ivec)_mm512_set1_epi32(x); }
INLINE ivec dot_total(dot_sums sums) { return (ivec)sums; }

/* In assembly, or the compiler copies the sums between registers at every step. */
INLINE dot_sums dot_add(dot_sums sums, ivec a, ivec b) {
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
}

/* Interleaving the first half of the rows with the second, log2(LANES) times, transposes them. */
INLINE void transpose(vec rows[LANES]) {
    UNROLLED for (int round = 1; round < LANES; round *= 2) {
        vec mixed[LANES];
        UNROLLED for (int i = 0; i < LANES / 2; i++) {
            vec a = rows[i], b = rows[i + LANES / 2];
            mixed[2 * i] = __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
            mixed[2 * i + 1] =
                __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
        }
        UNROLLED for (int i = 0; i < LANES; i++) rows[i] = mixed[i];
    }
}

#include "attend.h"
