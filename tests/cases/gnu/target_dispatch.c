// A function with a target attribute may use AVX2 and FMA in a file compiled for plain x86-64.
// TARGET: x86_64
#include <immintrin.h>
#include <math.h>
#include "../check.h"

#ifdef __AVX2__
#error "no flag asked for AVX2"
#endif

enum { N = 43 };

static void plain(float *out, const float *x, float k) {
  for (int i = 0; i < N; i++) out[i] = fmaf(x[i], k, -(x[i] * k));
}

// What rounding the product lost: zero unless the operation is really fused.
__attribute__((target("avx2,fma"), noinline)) static __m256 lost(__m256 x, __m256 k) {
  return _mm256_fmsub_ps(x, k, _mm256_mul_ps(x, k));
}

__attribute__((target("avx2,fma"))) static void wide(float *out, const float *x, float k) {
  int i = 0;
  for (; i + 8 <= N; i += 8) _mm256_storeu_ps(out + i, lost(_mm256_loadu_ps(x + i), _mm256_set1_ps(k)));
  for (; i < N; i++) out[i] = _mm256_cvtss_f32(lost(_mm256_broadcast_ss(x + i), _mm256_set1_ps(k)));
  _mm256_zeroupper();
}

int main(void) {
  float x[N], want[N], got[N];
  int inexact = 0;
  for (int i = 0; i < N; i++) x[i] = (i - 20) / 7.f;
  __builtin_cpu_init();
  CHECK(__builtin_cpu_supports("sse2"));
  int fast = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  void (*chosen)(float *, const float *, float) = fast ? wide : plain;
  plain(want, x, 1.1f);
  chosen(got, x, 1.1f);
  for (int i = 0; i < N; i++) CHECK(got[i] == want[i]), inexact += got[i] != 0;
  CHECK(inexact > N / 2);
  return 0;
}
