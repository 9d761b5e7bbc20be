// SSE2 integer intrinsics, which need no flag, agree with scalar C in every lane.
// TARGET: x86_64
#include <emmintrin.h>
#include <stdint.h>
#include "../check.h"

typedef union { __m128i v; uint8_t ub[16]; int8_t b[16]; int16_t w[8]; uint32_t d[4]; uint64_t q[2]; } V;
#define LANES(n, field, call, want) for (int i = 0; i < n; i++) CHECK((V){call}.field[i] == (want))

static int clamp(int x, int low, int high) { return x < low ? low : x > high ? high : x; }

static V next(void) {
  static const int16_t edge[] = {0, -1, INT16_MIN, INT16_MAX, 0x7f80, 255};
  static uint32_t s = 5;
  V r;
  for (int i = 0; i < 8; i++) s = s * 1664525 + 1013904223, r.w[i] = s >> 31 ? s >> 12 : edge[(s >> 9) % 6];
  return r;
}

int main(void) {
  for (int n = 0; n < 500; n++) {
    V a = next(), b = next();
    int signs = 0, by = n % 40;
    uint64_t distance[2] = {0};
    for (int i = 0; i < 16; i++) signs |= (a.b[i] < 0) << i, distance[i / 8] += abs(a.ub[i] - b.ub[i]);
    CHECK(_mm_movemask_epi8(a.v) == signs);
    LANES(2, q, _mm_sad_epu8(a.v, b.v), distance[i]);
    LANES(16, ub, _mm_adds_epu8(a.v, b.v), clamp(a.ub[i] + b.ub[i], 0, 255));
    LANES(8, w, _mm_adds_epi16(a.v, b.v), clamp(a.w[i] + b.w[i], -32768, 32767));
    LANES(16, b, _mm_subs_epi8(a.v, b.v), clamp(a.b[i] - b.b[i], -128, 127));
    LANES(16, b, _mm_cmpgt_epi8(a.v, b.v), -(a.b[i] > b.b[i]));
    LANES(16, ub, _mm_unpackhi_epi8(a.v, b.v), (i & 1 ? b : a).ub[8 + i / 2]);
    LANES(16, ub, _mm_packus_epi16(a.v, b.v), clamp((i < 8 ? a : b).w[i % 8], 0, 255));
    LANES(4, d, _mm_madd_epi16(a.v, b.v),
          (uint32_t)(a.w[2 * i] * b.w[2 * i]) + (uint32_t)(a.w[2 * i + 1] * b.w[2 * i + 1]));
    LANES(8, w, _mm_srai_epi16(a.v, by), a.w[i] >> (by > 15 ? 15 : by));
    LANES(4, d, _mm_sll_epi32(a.v, _mm_cvtsi32_si128(by)), by > 31 ? 0 : a.d[i] << by);
    LANES(16, ub, _mm_srli_si128(a.v, 3), i < 13 ? a.ub[i + 3] : 0);
    LANES(4, d, _mm_shuffle_epi32(a.v, _MM_SHUFFLE(0, 3, 2, 1)), a.d[(i + 1) % 4]);
  }
  return 0;
}
