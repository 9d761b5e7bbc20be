// Constraints on labels and jumps.
void release(int *);

void f(int n, double d) {
  break;              // ERROR: break
  case 1:;            // ERROR: switch
  goto nowhere;       // ERROR: nowhere "not defined"
  switch (d) {}       // ERROR: integer
  switch (n) {
  case 1 ... 5:
  case 3:             // ERROR: duplicate
  case n:             // ERROR: constant
  default:
  default:            // ERROR: default
    continue;         // ERROR: continue
    int array[n];
  case 6:;            // ERROR: variable-length
  }
  goto guarded;       // ERROR: cleanup
  {
    __attribute__((cleanup(release))) int held;
  guarded:;
  }
  goto inside;        // ERROR: "statement expression"
  ({ inside: 0; });
again:;
again:;               // ERROR: redefinition
}
