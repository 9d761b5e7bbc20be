// Conversions round to even or truncate, overflow gives INT_MIN, and min and max favour operand two.
// TARGET: x86_64
// FLAGS: -msse4.1
#include <limits.h>
#include <math.h>
#include <smmintrin.h>
#include <string.h>
#include "../check.h"

static volatile float values[] = {0.f, -0.f, .5f, 1.5f, 2.5f, -2.5f, -.7f, 8388607.5f, 3e9f, -3e9f, NAN,
                                  INFINITY, 1e-40f, -123.456f, 2147483520.f, 2147483648.f};

static int same(float x, float y) { return (isnan(x) && isnan(y)) || !memcmp(&x, &y, sizeof x); }
static int to_int(float x) { return x >= -0x1p31f && x < 0x1p31f ? (int)x : INT_MIN; }

int main(void) {
  for (int n = 0; n < 256; n++) {
    float a[4], b[4], low[4], high[4], down[4], even[4];
    int rounded[4], cut[4];
    for (int i = 0; i < 4; i++) a[i] = values[(n + i) % 16], b[i] = values[(n / 16 + 3 * i) % 16];
    __m128 x = _mm_loadu_ps(a), y = _mm_set_ps(b[3], b[2], b[1], b[0]);
    _mm_storeu_ps(low, _mm_min_ps(x, y));
    _mm_storeu_ps(high, _mm_max_ps(x, y));
    _mm_storeu_ps(down, _mm_floor_ps(x));
    _mm_storeu_ps(even, _mm_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC));
    _mm_storeu_si128((__m128i *)rounded, _mm_cvtps_epi32(x));
    _mm_storeu_si128((__m128i *)cut, _mm_cvttps_epi32(x));
    for (int i = 0; i < 4; i++) {
      CHECK(same(low[i], a[i] < b[i] ? a[i] : b[i]) && same(high[i], a[i] > b[i] ? a[i] : b[i]));
      CHECK(same(down[i], floorf(a[i])) && same(even[i], rintf(a[i])));
      CHECK(rounded[i] == to_int(rintf(a[i])) && cut[i] == to_int(a[i]));
    }
    CHECK(_mm_cvtss_si32(x) == rounded[0] && _mm_cvttsd_si32(_mm_cvtps_pd(x)) == cut[0]);
    _mm_storeu_ps(low, _mm_cvtsi32_ss(y, 16777217 + n)); // the upper lanes pass through
    CHECK(low[0] == (float)(16777217 + n) && same(low[1], b[1]) && same(low[3], b[3]));
    CHECK((_mm_movemask_ps(_mm_cmpunord_ps(x, y)) & 1) == (isnan(a[0]) || isnan(b[0])));
  }
  return 0;
}
