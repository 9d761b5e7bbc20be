// Each device has its own number and its own copies, and the host can be named as one.
// FLAGS: -fopenmp-targets=x86_64-unknown-linux-gnu
// NO VULKAN: it needs two devices.
#include <omp.h>
#include "../check.h"

int counter = 10;
#pragma omp declare target enter(counter)

static int step(int device) {
  int number = -5, value;
#pragma omp target device(device) map(from : number, value)
  number = omp_get_device_num(), value = ++counter;
  CHECK(number == (device < 0 ? omp_get_initial_device() : device));
  return value;
}

int main(void) {
  CHECK(omp_get_num_devices() >= 2);
  CHECK(step(0) == 11 && step(0) == 12 && step(1) == 11 && counter == 10);
  CHECK(step(omp_get_initial_device()) == 11 && step(omp_initial_device) == 12 && counter == 12);

  // A data region ends on the device where it began.
  int cell = 1;
  omp_set_default_device(1);
#pragma omp target data map(cell)
  {
#pragma omp target map(cell)
    cell = 2;
    omp_set_default_device(0);
  }
  CHECK(cell == 2 && !omp_target_is_present(&cell, 1));
}
