// An atomic construct counts as an assignment for conditional lastprivate, if it stores.
#include "../check.h"

int main(void) {
  int written = -1, compared = -1, only_read = -1;
#pragma omp parallel for lastprivate(conditional : written, compared, only_read) \
    firstprivate(compared, only_read)
  for (int i = 0; i < 50; i++) {
    if (i == 4 || i == 15) {
#pragma omp atomic write
      written = i;
    }
    int seen, wanted = i == 7 ? -1 : 99;
#pragma omp atomic compare
    if (compared == wanted) { compared = i; }
#pragma omp atomic read
    seen = only_read;
    CHECK(seen == -1);
  }
  CHECK(written == 15 && compared == 7 && only_read == -1);
}
