// A pointer stays attached until it has been detached as often as it was attached.
// FLAGS: -fopenacc -fopenmp-targets=x86_64-unknown-linux-gnu
#include <openacc.h>
#include "../check.h"

struct box { int *cell; };

static int is_attached(struct box *box) {
  int *copy;
  acc_memcpy_from_device(&copy, acc_deviceptr(&box->cell), sizeof copy);
  CHECK(copy == box->cell || copy == acc_deviceptr(box->cell));
  return copy != box->cell;
}

int main(void) {
  int cell = 0;
  struct box box = {&cell};
#pragma acc enter data copyin(box, cell)
  CHECK(!is_attached(&box));
  acc_attach((void **)&box.cell);
#pragma acc enter data attach(box.cell)
  acc_detach((void **)&box.cell);
  CHECK(is_attached(&box));
#pragma acc exit data detach(box.cell)
  CHECK(!is_attached(&box));
#pragma acc enter data attach(box.cell)
#pragma acc enter data attach(box.cell)
#pragma acc exit data detach(box.cell) finalize
  CHECK(!is_attached(&box));
#pragma acc serial attach(box.cell)
  *box.cell = 4;
  CHECK(!is_attached(&box));
#pragma acc data copy(box.cell[0 : 1])
  CHECK(is_attached(&box));
  CHECK(!is_attached(&box));
#pragma acc exit data copyout(cell) delete(box)
  CHECK(cell == 4);
}
