// What the comparison of each intrinsic with gcc's leaves out: the processor's state, masked lanes
// that would fault, late immediates, and the macros that follow a pragma.
// TARGET: x86_64
#include <cpuid.h>
#include <math.h>
#include <sys/mman.h>
#include <x86intrin.h>
#include "../check.h"

#if !__SSE2__ || defined __SSE3__ || !__has_attribute(target)
#error the baseline has SSE2 and no more
#endif

static inline __m128i shifted(__m128i x, const int bytes) { return _mm_srli_si128(x, bytes); }

#pragma GCC push_options
#pragma GCC target("avx2")
#if !__AVX2__ || !__SSE4_2__
#error the macros must follow the pragma
#endif
static int sum_at_end_of_page(const int *last_three) {
  __m256i mask = _mm256_cmpgt_epi32(_mm256_set1_epi32(3), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
  __m256i values = _mm256_maskload_epi32(last_three, mask);
  __v8si lanes = (__v8si)values + 1;
  return lanes[0] + lanes[1] + lanes[2] + lanes[7];
}
#pragma GCC pop_options
#ifdef __AVX2__
#error the pragma has ended
#endif

int main(void) {
  volatile float tiny = 1e-30f, not_a_number = NAN, half = 0.5f;
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
  _MM_SET_ROUNDING_MODE(_MM_ROUND_UP);
  volatile int rounded = _mm_cvtss_si32(_mm_set_ss(half));
  volatile float flushed = tiny * 1e-10f;
  CHECK(rounded == 1 && flushed == 0 && _MM_GET_ROUNDING_MODE() == _MM_ROUND_UP);
  _mm_setcsr(_MM_MASK_MASK);
  CHECK(!_mm_comieq_ss(_mm_set_ss(not_a_number), _mm_set_ss(1)));

  __m128 a = _mm_setr_ps(0, 1, 2, 3), b = a + 4, c = a + 8, d = a + 12;
  _MM_TRANSPOSE4_PS(a, b, c, d);
  CHECK(a[1] == 4 && b[2] == 9 && c[3] == 14 && d[0] == 3);

  __m128i counting = _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  CHECK((char)_mm_cvtsi128_si32(shifted(counting, 5)) == 5);
  for (volatile int bytes = 0; bytes < 16; bytes++)
    CHECK((char)_mm_cvtsi128_si32(shifted(counting, bytes)) == bytes);

  unsigned eax, ebx, ecx, edx;
  __builtin_cpu_init();
  CHECK(__get_cpuid(0, &eax, &ebx, &ecx, &edx) && eax == __get_cpuid_max(0, NULL));
  CHECK(__builtin_cpu_is("intel") == (ebx == signature_INTEL_ebx));
  CHECK(__builtin_cpu_is("amd") == (ebx == signature_AMD_ebx));
  __cpuid(1, eax, ebx, ecx, edx);
  CHECK(__builtin_cpu_supports("sse2") && edx & bit_SSE2);
  CHECK(__builtin_cpu_supports("movbe") == !!(ecx & bit_MOVBE));
  CHECK(!(ecx & bit_OSXSAVE) || (_xgetbv(0) & 3) == 3);
  CHECK(!__get_cpuid(0x7fff0000, &eax, &ebx, &ecx, &edx));
  unsigned long long before = __rdtsc();
  nap(1);
  CHECK(__rdtsc() > before);

  if (__builtin_cpu_supports("avx2")) {
    int *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && mprotect(pages + 1024, 4096, PROT_NONE) == 0);
    pages[1021] = 10, pages[1022] = 20, pages[1023] = 30;
    CHECK(sum_at_end_of_page(pages + 1021) == 64);
  }
}
