#include <immintrin.h>

#define VARIANT attention_avx2
#define VARIANT_NAME "avx2"
#define LANES 8
#define PANEL_ROWS 6
#define PANEL_VECTORS 2
typedef __m256i dot_sums;
#include "vector.h"

INLINE vec splat(float x) { return _mm256_set1_ps(x); }
INLINE vec multiply_add(vec a, vec b, vec c) { return _mm256_fmadd_ps(a, b, c); }
INLINE vec larger(vec a, vec b) { return _mm256_max_ps(a, b); }
INLINE bool any(ivec lanes) { return _mm256_movemask_ps((vec)lanes); }
INLINE vec load_halves(const void *from) { return _mm256_cvtph_ps(_mm_loadu_si128(from)); }
INLINE vec splat_half(uint16_t half) { return _mm256_cvtph_ps(_mm_set1_epi16((short)half)); }
INLINE vec load_bytes(const void *from) { return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64(from))); }

INLINE vec square_root(vec x) { return _mm256_sqrt_ps(x); }
INLINE ivec larger_integer(ivec a, ivec b) { return (ivec)_mm256_max_epi32((__m256i)a, (__m256i)b); }
INLINE ivec join_halves(uvec low, uvec high) {
    return (ivec)_mm256_blend_epi16((__m256i)low, (__m256i)(high << 16), 0xaa);
}
INLINE ivec splat_integer(int32_t x) { return (ivec)_mm256_set1_epi32(x); }
INLINE ivec dot_total(dot_sums sums) { return (ivec)sums; }

/* In assembly, or the compiler reorders the additions and runs out of registers. */
INLINE dot_sums dot_add(dot_sums sums, ivec a, ivec b) {
    ivec products;
    __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+x"(sums), "=&x"(products) : "x"(a), "x"(b));
    return sums;
}

INLINE void transpose(vec rows[LANES]) {
    vec quads[LANES];
    UNROLLED for (int i = 0; i < LANES; i += 4) {
        vec low01 = _mm256_unpacklo_ps(rows[i], rows[i + 1]), low23 = _mm256_unpacklo_ps(rows[i + 2], rows[i + 3]);
        vec high01 = _mm256_unpackhi_ps(rows[i], rows[i + 1]), high23 = _mm256_unpackhi_ps(rows[i + 2], rows[i + 3]);
        quads[i] = _mm256_shuffle_ps(low01, low23, 0x44);
        quads[i + 1] = _mm256_shuffle_ps(low01, low23, 0xee);
        quads[i + 2] = _mm256_shuffle_ps(high01, high23, 0x44);
        quads[i + 3] = _mm256_shuffle_ps(high01, high23, 0xee);
    }
    UNROLLED for (int i = 0; i < 4; i++) {
        rows[i] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x20);
        rows[i + 4] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x31);
    }
}

#include "attend.h"
