// An unsigned variable that is tested with != may wrap around before it meets its bound.
#include <stddef.h>
#include "../check.h"

int main(void) {
  for (size_t length = 0; length < 4; length++) {
    size_t count = 0;
#pragma omp parallel for reduction(+: count)
    for (size_t i = length - 1; i != (size_t)-1; i--) count++;
    CHECK(count == length);
  }
  int sum = 0;
  unsigned char byte;
#pragma omp parallel for reduction(+: sum) lastprivate(byte)
  for (byte = 254; byte != 3; byte++) sum += byte;
  CHECK(sum == 254 + 255 + 0 + 1 + 2 && byte == 3);
}
