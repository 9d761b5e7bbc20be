// The C library's routines on strings and bytes give the same as on the host.
// FLAGS: -fopenmp-targets=vulkan
#include <string.h>
#include "../check.h"

int main(void) {
  char path[] = "usr/lib/forklift", copy[24];
  long results[8];
#pragma omp target map(from : results, copy)
  {
    char own[24];
    strcpy(own, path);
    results[0] = strchr(own, '/') - own, results[1] = strrchr(path, '/') - path;
    results[2] = strchr(path, 0) - path, results[3] = !strrchr(own, 'z');
    results[4] = strlen(own), results[5] = strcmp(own, "usr/z") < 0;
    results[6] = strncmp(own, "usr/z", results[0]), results[7] = memcmp(own, "usq", 3) > 0;
    memmove(own + 1, own, results[4] + 1);
    memcpy(copy, own, results[4] + 2);
  }
  CHECK(!memcmp(results, (long[]){3, 7, 16, 1, 16, 1, 0, 1}, sizeof results));
  CHECK(!strcmp(copy, "uusr/lib/forklift"));
}
