// The asynchronous device routines return without waiting for their dependences.
#include <omp.h>
#include "../check.h"

static int from[2][3], to[2][3], corner[2][3];
static char filled[4];

static void copy_corner(int host, omp_depend_t *after) {
  size_t volume[] = {1, 2}, origin[] = {0, 0}, offsets[] = {1, 1}, lengths[] = {2, 3};
  CHECK(!omp_target_memcpy_rect_async(corner, from, sizeof(int), 2, volume, origin, offsets,
                                      lengths, lengths, host, host, 1, after));
  volume[1] = 0;
}

int main(void) {
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    omp_event_handle_t event;
    omp_depend_t after;
    int host = omp_get_initial_device();
#pragma omp depobj(after) depend(in : from)
#pragma omp task detach(event) depend(out : from)
    {}
    CHECK(!omp_target_memcpy_async(to, from, sizeof to, 0, 0, host, host, 1, &after));
    copy_corner(host, &after);
    omp_target_memset_async(filled, 7, sizeof filled, host, 1, &after);
    CHECK(omp_target_memcpy_async(to, from, sizeof to, 0, 0, host + 1, host, 0, NULL));
    CHECK(!filled[3]);
    from[1][2] = 42;
    omp_fulfill_event(event);
#pragma omp taskwait
#pragma omp depobj(after) destroy
  }
  CHECK(to[1][2] == 42 && corner[0][1] == 42 && filled[3] == 7);
}
