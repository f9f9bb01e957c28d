#include <arm_neon.h>

#define VARIANT attention_neon
#define VARIANT_NAME "neon"
#define LANES 4
#define PANEL_ROWS 6
#define PANEL_VECTORS 2
typedef struct {
    int32x4_t low, high;
} dot_sums;
#include "vector.h"

INLINE vec splat(float x) { return vdupq_n_f32(x); }
INLINE vec multiply_add(vec a, vec b, vec c) { return vfmaq_f32(c, a, b); }
INLINE vec larger(vec a, vec b) { return vmaxq_f32(a, b); }
INLINE bool any(ivec lanes) { return vmaxvq_u32((uint32x4_t)lanes); }
INLINE vec load_halves(const void *from) { return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from))); }
INLINE vec splat_half(uint16_t half) { return vcvt_f32_f16(vreinterpret_f16_u16(vdup_n_u16(half))); }
INLINE vec square_root(vec x) { return vsqrtq_f32(x); }
INLINE ivec larger_integer(ivec a, ivec b) { return vmaxq_s32(a, b); }
INLINE ivec join_halves(uvec low, uvec high) { return (ivec)vsliq_n_u32(low, high, 16); }
INLINE ivec splat_integer(int32_t x) { return vdupq_n_s32(x); }
INLINE ivec dot_total(dot_sums sums) { return vpaddq_s32(sums.low, sums.high); }

INLINE dot_sums dot_add(dot_sums sums, ivec a, ivec b) {
    return (dot_sums){vmlal_s16(sums.low, vget_low_s16((int16x8_t)a), vget_low_s16((int16x8_t)b)),
                      vmlal_high_s16(sums.high, (int16x8_t)a, (int16x8_t)b)};
}

INLINE vec load_bytes(const void *from) {
    uint32_t bytes;
    memcpy(&bytes, from, sizeof bytes);
    return vcvtq_f32_s32(vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(bytes)))));
}

INLINE void transpose(vec rows[LANES]) {
    float32x4x2_t even = vzipq_f32(rows[0], rows[2]), odd = vzipq_f32(rows[1], rows[3]);
    UNROLLED for (int i = 0; i < 2; i++) {
        rows[2 * i] = vzip1q_f32(even.val[i], odd.val[i]);
        rows[2 * i + 1] = vzip2q_f32(even.val[i], odd.val[i]);
    }
}

#include "attend.h"
