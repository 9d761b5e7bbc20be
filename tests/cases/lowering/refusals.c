// Misused builtins are refused where they stand.
#include <stdarg.h>

void misuse(int n, const int *fixed, float *real, ...) {
  __builtin_clz();                        // ERROR: "too few"
  __builtin_isnan(n);                     // ERROR: floating
  __builtin_add_overflow(n, n, fixed);    // ERROR: "argument 3"
  __atomic_fetch_add(real, 1, 0);         // ERROR: integer
  __atomic_store_n(fixed, 1, 0);          // ERROR: modified
  __atomic_load_n(n, 0);                  // ERROR: pointer
  __builtin_return_address(n);            // ERROR: constant
  va_arg(n, int);                         // ERROR: va_list
  __builtin_no_such_thing(n);             // ERROR: "not supported"
}

void fixed_parameters(int n, va_list list) {
  va_start(list, n); // ERROR: variadic
}
