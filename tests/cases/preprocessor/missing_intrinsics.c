// The error for a header of intrinsics says what to use instead.
#include <immintrin.h> // ERROR: immintrin.h "omp simd"
