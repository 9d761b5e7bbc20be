// What is not built is refused where it stands.
_BitInt(7) precise;                             // ERROR: _BitInt "not supported"
_Complex int gaussian;                          // ERROR: _Complex
void resolved(void) __attribute__((ifunc("f"))); // ERROR: ifunc "not supported"
void lost(void) __attribute__((alias("none"))); // ERROR: none "not defined"

void f(int n) {
  struct { int a[n]; } varying;                 // ERROR: "variably modified"
  int inner(void) { return n; }                 // ERROR: "nested functions"
  __builtin_apply_args();                       // ERROR: __builtin_apply_args
}
