// The error for a header of intrinsics says what to use instead.
#include <arm_neon.h> // ERROR: arm_neon.h "omp simd"
