// Packed data can be read and written anywhere, and a large local gets the alignment it asks for.
// FLAGS: -fopenmp-targets=vulkan
#include <stdint.h>
#include "../check.h"

struct pair { int low; double high; };
struct __attribute__((packed)) record { char tag; struct pair pair; long cells[2]; };
typedef int loose __attribute__((aligned(1)));

int main(void) {
  struct record records[9] = {0};
  char bytes[64] = {0};
  int is_aligned = 1;
#pragma omp target teams distribute parallel for reduction(&& : is_aligned)
  for (int i = 0; i < 9; i++) {
    _Alignas(128) volatile char large[2000];
    uintptr_t volatile address = (uintptr_t)large;
    is_aligned = is_aligned && address % 128 == 0;
    struct record *record = records + i;
    record->pair = (struct pair){i, 0.5};
    record->pair.high += record->pair.low;
    record->cells[i % 2] = -i;
    loose *cell = (loose *)(bytes + 7 * i);
    *cell = i << 20;
    *(short *)(bytes + 7 * i + 4) = 257;
  }
  CHECK(is_aligned);
  for (int i = 0; i < 9; i++) {
    CHECK(records[i].pair.high == i + 0.5 && records[i].cells[i % 2] == -i && !records[i].tag);
    CHECK(*(loose *)(bytes + 7 * i) == i << 20 && bytes[7 * i + 5] == 1 && !bytes[7 * i + 6]);
  }
}
