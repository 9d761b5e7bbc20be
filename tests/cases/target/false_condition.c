// A false if clause runs the host version, and keeps list items from being evaluated.
// ALSO: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <omp.h>
#include "../check.h"

struct list { int length, *cells; };

static int run(struct list *list, int *count) {
  int on_host = -1;
#pragma omp target enter data if (list) map(to : list->cells[0 : list->length])
#pragma omp target data if (list) map(list->cells[0 : list->length])
#pragma omp target if (list) map(list->cells[0 : list->length], count[0 : 1], on_host)
  on_host = omp_is_initial_device(), ++*count;
#pragma omp target if (list) map(list->cells[0 : list->length], count[0 : 1]) nowait
  ++*count;
#pragma omp taskwait
#pragma omp target update if (list) from(list->cells[0 : list->length])
#pragma omp target exit data if (list) map(delete : list->cells[0 : list->length])
  return on_host;
}

int main(void) {
  int count = 0, cells[2] = {0};
  CHECK(run(NULL, &count) == 1 && count == 2);
  CHECK(run(&(struct list){2, cells}, &count) == !omp_get_num_devices() && count == 4);
}
