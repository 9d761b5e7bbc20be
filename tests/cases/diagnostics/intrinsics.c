// An intrinsic needs its extension and a valid immediate, but only in a function that is emitted.
// TARGET: x86_64
// FLAGS: -mavx2 -mno-sse4.1
#include <immintrin.h>

static inline __m256i unused(__m256i x) { return _mm256_abs_epi8(x); }

__m128i kept(__m128i x) { return _mm_shuffle_epi8(x, x); }
__m128i taken_away(__m128i x) { return _mm_mullo_epi32(x, x); } // ERROR: -msse4.1 target
int out_of_range(__m128i x) { return _mm_extract_epi16(x, 8); } // ERROR: "from 0 to 7"

__attribute__((target("no-ssse3"))) void lower(void) {} // WARNING: "cannot forbid"
__attribute__((target("avx9"))) void unknown(void) {} // WARNING: avx9
