// Loop variables of every width and kind, up to the limits of their types and across them.
#include "../check.h"

int main(void) {
  long s = 0;
#pragma omp parallel for reduction(+ : s)
  for (unsigned i = 10; i > 0; i += -1u) s += i;
  CHECK(s == 55);
  s = 0;
#pragma omp parallel for reduction(+ : s)
  for (unsigned char i = 0; i < 255; i += 5) s += i;
  CHECK(s == 6375);
  s = 0;
#pragma omp parallel for reduction(+ : s)
  for (__int128 i = (__int128)1 << 100; i < ((__int128)1 << 100) + 10; i += 3) s += (long)i;
  CHECK(s == 18);
  s = 0;
#pragma omp parallel for reduction(+ : s)
  for (unsigned long i = 0; i < -1ul - (1ul << 62); i += 1ul << 62) s++;
  CHECK(s == 3);
  s = 0;
#pragma omp parallel for reduction(+ : s)
  for (long i = -9223372036854775807L - 1; i < 4611686018427387904L; i += 1l << 62) s++;
  CHECK(s == 3);
  s = 0;
  int n = 5;
  double a[7][n];
  double (*p)[n];
#pragma omp parallel for lastprivate(p) reduction(+ : s)
  for (p = a; p < a + 7; p += 2) s += p - a;
  CHECK(s == 12 && p == a + 8);
  s = 0;

  enum e { A, B, C, D } k;

#pragma omp parallel for reduction(+ : s) lastprivate(k)
  for (k = A; k <= C; k++) s += k;
  CHECK(s == 3 && k == D);
  s = 0;
  int st = -3;
#pragma omp parallel for reduction(+ : s)
  for (int i = 10; i >= -2; i += st) s += i;
  CHECK(s == 20);
  s = 0;
#pragma omp parallel for reduction(+ : s)
  for (short i = -5; i != 5; i++) s += i;
  CHECK(s == -5);
  s = 0;
  unsigned u = 5;
#pragma omp parallel for reduction(+ : s)
  for (int i = 0; i < u; i++) s += i;
  CHECK(s == 10);
  s = 0;
#pragma omp parallel for reduction(+ : s)
  for (unsigned i = 4294967290u; i != 4294967295u; i++) s++;
  CHECK(s == 5);
  s = 0;
#pragma omp parallel for reduction(+ : s)
  for (unsigned i = 4294967290u; i != 3; i++) s++;
  CHECK(s == 9);
  s = 0;
#pragma omp parallel for reduction(+ : s)
  for (unsigned char i = 3; i != 250; i--) s++;
  CHECK(s == 9);
  s = 0;
}
