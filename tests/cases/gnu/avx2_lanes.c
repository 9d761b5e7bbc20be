// 256-bit unpack, shuffle, hadd and pack work within each 128-bit half; the permutes cross halves.
// TARGET: x86_64
// FLAGS: -mavx2
#include <immintrin.h>
#include <stdint.h>
#include "../check.h"

typedef union { __m256i v; int8_t b[32]; int16_t w[16]; int32_t d[8]; uint32_t ud[8]; int64_t q[4]; } V;
#define LANES(n, field, call, want) for (int i = 0; i < n; i++) CHECK((V){call}.field[i] == (want))

static int narrow(int x) { return x < -32768 ? -32768 : x > 32767 ? 32767 : x; }
static uint32_t pair(V x, int at) { return x.ud[at] + x.ud[at + 1]; }

static V next(void) {
  static const int32_t edge[] = {0, -1, INT32_MIN, INT32_MAX, 32768, -32769, 32767, -300};
  static uint64_t s = 3;
  V r;
  for (int i = 0; i < 8; i++) s = s * 6364136223846793005u + 1, r.d[i] = s >> 63 ? s >> 28 : edge[s >> 60];
  return r;
}

int main(void) {
  for (int n = 0; n < 300; n++) {
    V a = next(), b = next();
    LANES(8, d, _mm256_unpacklo_epi32(a.v, b.v), (i & 1 ? b : a).d[(i & 4) + i % 4 / 2]);
    LANES(32, b, _mm256_shuffle_epi8(a.v, b.v), b.b[i] < 0 ? 0 : a.b[(i & 16) + (b.b[i] & 15)]);
    LANES(8, ud, _mm256_hadd_epi32(a.v, b.v), pair(i & 2 ? b : a, (i & 4) + i % 2 * 2));
    LANES(16, w, _mm256_packs_epi32(a.v, b.v), narrow((i & 4 ? b : a).d[i / 8 * 4 + i % 4]));
    LANES(32, b, _mm256_slli_si256(a.v, 5), i % 16 < 5 ? 0 : a.b[i - 5]);
    LANES(8, d, _mm256_permutevar8x32_epi32(a.v, b.v), a.d[b.d[i] & 7]);
    LANES(4, q, _mm256_permute4x64_epi64(a.v, 0x1b), a.q[3 - i]);
    LANES(4, q, _mm256_permute2x128_si256(a.v, b.v, 0x21), i < 2 ? a.q[i + 2] : b.q[i - 2]);
    LANES(16, w, _mm256_cvtepi8_epi16(_mm256_extracti128_si256(a.v, 1)), a.b[16 + i]);
    unsigned signs = _mm256_movemask_epi8(a.v);
    for (int i = 0; i < 32; i++) CHECK((signs >> i & 1) == (a.b[i] < 0));
  }
  return 0;
}
