// A private array is indexed at run time, and read as other types through a union and through memcpy.
// FLAGS: -fopenmp-targets=x86_64-unknown-linux-gnu
// ENV: OMP_TARGET_OFFLOAD=mandatory
#include <stdint.h>
#include <string.h>
#include "../check.h"

enum { N = 515 };

#pragma omp begin declare target
static uint64_t scramble(int key) {
  union { double real[6]; uint64_t wide[6]; uint16_t half[24]; unsigned char byte[48]; } cell;
  for (int k = 0; k < 6; k++) cell.real[(k + key) % 6] = (key - 40 * k) * 0.375;
  cell.byte[key % 48] ^= 0xa5;
  cell.half[key * 5 % 24] += key;
  uint32_t straddling, bits;
  memcpy(&straddling, cell.byte + key % 45, sizeof straddling);
  float singles[5];
  for (int k = 0; k < 5; k++) singles[k] = key * 0.5f - k;
  memcpy(&bits, &singles[key % 5], sizeof bits);
  unsigned char prefix[12] = {0};
  memcpy(prefix, cell.byte + 5, key % 13);
  uint64_t result = cell.wide[key % 48 / 8] + cell.wide[key * 5 % 24 / 4] + straddling;
  for (int k = 0; k < 12; k++) result = result * 31 + prefix[k];
  return result ^ (uint64_t)bits << 20;
}
#pragma omp end declare target

int main(void) {
  static int key[N];
  static uint64_t got[N];
  for (int k = 0; k < N; k++) key[k] = k * 7 + 1;
#pragma omp target teams distribute parallel for map(to: key) map(from: got)
  for (int k = 0; k < N; k++) got[k] = scramble(key[k]), key[k] = 0;
  for (int k = 0; k < N; k++) CHECK(key[k] == k * 7 + 1 && got[k] == scramble(key[k]));
  return 0;
}
