// A warning at run time lets the program go on, and names its place.
#include "../check.h"
#include <string.h>
#include <unistd.h>

int main(void) {
  int ends[2];
  CHECK(pipe(ends) == 0 && dup2(ends[1], 2) == 2);
#pragma omp error at(execution) severity(warning) message("take care")
  char text[512] = "";
  CHECK(read(ends[0], text, sizeof text - 1) > 0);
  CHECK(strstr(text, "error_at_execution.c:9") && strstr(text, "take care"));
}
