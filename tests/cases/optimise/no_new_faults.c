// No load, store or division happens that the program would not have made.
#include <sys/mman.h>
#include <unistd.h>

#include "../check.h"

#define APART __attribute__((noinline))

APART static int sum_of_copies(const int *p, int divisor, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) sum += *p + 100 / divisor;
  return sum;
}

APART static int if_present(const int *p, int divisor, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) {
    if (p) sum += *p;
    if (divisor) sum += 100 / divisor;
  }
  return sum;
}

APART static void clamp(int *a, int n) {
  for (int i = 0; i < n; i++)
    if (a[i] < 0) a[i] = 0;
}

APART static void note_negative(const int *restrict a, int *restrict found, int n) {
  for (int i = 0; i < n; i++)
    if (a[i] < 0) *found = 1;
}

APART static int masked_sum(const int *mask, const int *a, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) sum += mask[i] ? a[i] : 1;
  return sum;
}

APART static int every_other(const int *a, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) sum += a[2 * i];
  return sum;
}

static int table[64], mask[200];
APART static int from_table(int start, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) sum += mask[i] > 1 ? table[start + i] : 1;
  return sum;
}

APART static void finish_if(int done) {
  if (done) exit(0);
}

APART static void divide_after_call(int *out, int divisor, int n) {
  for (int i = 0; i < n; i++) finish_if(!divisor), out[i] = 100 / divisor;
}

int main(void) {
  long page = sysconf(_SC_PAGESIZE);
  char *pages = mmap(0, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(pages != MAP_FAILED && !mprotect(pages + page, page, PROT_READ));
  int *first = (int *)(pages + page), *end = (int *)(pages + 2 * page);

  CHECK(sum_of_copies(0, 0, 0) == 0 && if_present(0, 0, 50) == 0);
  clamp(first, 100);
  note_negative(first + 1, first, 100);
  for (int i = 0; i < 37; i++) mask[i] = 1, table[i] = 3;
  CHECK(masked_sum(mask, end - 37, 200) == 163);
  CHECK(every_other(end - 63, 32) == 0);
  CHECK(from_table(1 << 29, 200) == 200);
  mask[3] = 2;
  CHECK(from_table(0, 64) == 66);
  divide_after_call(table, 0, 10);
  return 1;
}
