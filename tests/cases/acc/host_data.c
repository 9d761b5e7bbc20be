// host_data gives device addresses, and if_present and if leave the host's.
// FLAGS: -fopenacc -fopenmp-targets=x86_64-unknown-linux-gnu
#include <openacc.h>
#include "../check.h"

int main(void) {
  int a[4], absent[4], *p = a + 1, *array, *pointer, *other;
#pragma acc data create(a)
  {
#pragma acc host_data use_device(a, p, absent) if_present
    array = a, pointer = p, other = absent;
    CHECK(array == acc_deviceptr(a) && array != a && pointer == array + 1 && other == absent);
#pragma acc host_data use_device(a) if (0)
    array = a;
    CHECK(array == a);
  }
}
