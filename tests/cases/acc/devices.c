// The device can be asked for and chosen, by routine, directive, if and self.
// FLAGS: -fopenacc
// ALSO: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <openacc.h>
#include "../check.h"

static int runs_on_host(int condition, int stays) {
  int on_host;
#pragma acc serial if (condition) self(stays) copyout(on_host)
  on_host = acc_on_device(acc_device_host) && !acc_on_device(acc_device_not_host);
  return on_host;
}

int main(void) {
  int devices = acc_get_num_devices(acc_device_not_host);
#pragma acc init
  CHECK(acc_get_num_devices(acc_device_host) == 1 && !acc_get_num_devices(acc_device_nvidia));
  CHECK(acc_get_device_type() == (devices ? acc_device_not_host : acc_device_host));
  CHECK(acc_get_property_string(0, acc_device_current, acc_property_name));
  CHECK(runs_on_host(1, 0) == !devices && runs_on_host(0, 0) && runs_on_host(1, 1));
  if (devices > 1) {
    int cell;
    acc_create(&cell, sizeof cell);
#pragma acc set device_num(1)
    CHECK(acc_get_device_num(acc_device_not_host) == 1 && !acc_is_present(&cell, sizeof cell));
    acc_set_device_num(0, acc_device_not_host);
    CHECK(acc_is_present(&cell, sizeof cell));
  }
  acc_set_device_type(acc_device_host);
  CHECK(runs_on_host(1, 0));
  acc_set_device_type(acc_device_default);
  CHECK(runs_on_host(1, 0) == !devices);
#pragma acc set default_async(3)
  CHECK(acc_get_default_async() == 3);
#pragma acc shutdown
}
