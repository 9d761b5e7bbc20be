// Firstprivate arguments of many sizes arrive whole, next to unused ones, and never come back.
// FLAGS: -fopenmp-targets=x86_64-unknown-linux-gnu
// ENV: OMP_TARGET_OFFLOAD=mandatory
#include <omp.h>
#include "../check.h"

enum { N = 67 };
typedef struct { char tag; double scale; short shift[3]; } settings;

int main(void) {
  signed char tiny = -7, idle_char = 1;
  unsigned char byte = 250, letters[3] = {9, 8, 200};
  short small = -30000, idle_array[5] = {1};
  unsigned short half = 65000;
  _Bool flag = 1;
  float single = 1.5f;
  double real = -0.125, idle_real = 4, taps[40], got[N][4];
  long long wide = -(1LL << 40) - 3;
  settings s = {'x', 2.5, {-1, 20, -300}}, idle_struct = {0};
  int on_device[N];
  for (int k = 0; k < 40; k++) taps[k] = k * 0.25;
  for (int round = 0; round < 2; round++, tiny--, real *= 2, s.scale++, taps[39]++) {
#pragma omp target teams distribute parallel for map(from: got, on_device) \
    firstprivate(tiny, idle_real, real, byte, idle_array, small, s, flag, idle_char, wide) \
    firstprivate(letters, single, idle_struct, half, taps)
    for (int k = 0; k < N; k++) {
      got[k][0] = tiny * k + byte + small + (flag ? half : 0);
      got[k][1] = real * k + single + wide;
      got[k][2] = s.tag + s.scale * s.shift[k % 3];
      got[k][3] = taps[k % 40] + letters[k % 3];
      on_device[k] = !omp_is_initial_device();
    }
    for (int k = 0; k < N; k++) {
      CHECK(on_device[k] && got[k][0] == tiny * k + 35250 && got[k][1] == real * k + 1.5 + wide);
      CHECK(got[k][2] == 'x' + s.scale * s.shift[k % 3] && got[k][3] == taps[k % 40] + letters[k % 3]);
    }
  }
#pragma omp target firstprivate(small, letters, s) map(from: wide)
  small++, letters[byte % 3] = 1, s.shift[2] = 5, wide = small + letters[1] + s.shift[byte % 4];
  CHECK(wide == -29993 && small == -30000 && letters[1] == 8 && s.shift[2] == -300);
  return 0;
}
