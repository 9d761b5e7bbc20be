// Doubtful code that gcc 12 compiles is compiled, with a warning.
// FLAGS: -Wall
#include <stdio.h>

static untyped;                                  // WARNING: defaults
static void unused(void) {}                      // WARNING: "unused function"
__attribute__((deprecated)) int old;
__attribute__((warn_unused_result)) int important(void) { return 0; }
int sign(int x) {
  if (x) return 1;
}                                                // WARNING: "without returning"

void doubts(const int *fixed, long wide) {
  int idle;                                      // WARNING: "unused variable"
  int *p = fixed;                                // WARNING: qualifier
  p = wide;                                      // WARNING: "pointer from an integer"
  p = &wide;                                     // WARNING: incompatible
  *p = (char[1]){300}[0];                        // WARNING: 300 44
  *p = (int[1]){1, 2}[0];                        // WARNING: excess
  *p <<= 32;                                     // WARNING: shift
  important();                                   // WARNING: result
  printf("%d %s", wide, "");                     // WARNING: format long
  *p = old;                                      // WARNING: deprecated
spare:;                                          // WARNING: "unused label"
}

int main(void) { return untyped + abs(0); }      // WARNING: implicit abs
