// A local of the serial code is one object for all the threads, and a region's for all the teams.
// FLAGS: -fopenmp-targets=vulkan
#include <omp.h>
#include "../check.h"

int main(void) {
  int mirrored[8], tickets[40] = {0};
#pragma omp target map(from : mirrored)
  {
    int cells[8];
#pragma omp parallel num_threads(8)
    {
#pragma omp for
      for (int i = 0; i < 8; i++) cells[i] = i + 1;
#pragma omp for
      for (int i = 0; i < 8; i++) mirrored[i] = cells[7 - i];
    }
  }
  for (int i = 0; i < 8; i++) CHECK(mirrored[i] == 8 - i);

  int next = 0;
#pragma omp target teams distribute num_teams(5)
  for (int i = 0; i < 40; i++) {
    int mine;
#pragma omp atomic capture
    mine = next++;
    tickets[mine]++;
  }
  for (int i = 0; i < 40; i++) CHECK(tickets[i] == 1);
  CHECK(next == 0);

  // Each round must see all of the one before.
  int rounds[2][300] = {{1}};
#pragma omp target teams num_teams(1)
  for (int round = 0; round < 9; round++) {
#pragma omp distribute parallel for dist_schedule(static)
    for (int i = 0; i < 300; i++) rounds[~round & 1][(i + 131) % 300] = rounds[round & 1][i] + 1;
  }
  CHECK(rounds[1][9 * 131 % 300] == 10 && rounds[1][0] == 9);
}
