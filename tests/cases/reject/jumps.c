// Control enters a structured block at the top and leaves at the bottom.

void f(int n) {
  goto inside; // ERROR: inside enter
#pragma omp parallel
  {
  inside:;
  }
  while (n--) {
#pragma omp critical
    {
      if (n == 1) break; // ERROR: break critical
      if (n == 2) continue; // ERROR: continue critical
    }
  }
  switch (n) {
#pragma omp single
    {
    case 1:; // ERROR: case single
    }
  }
#pragma omp for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      if (i == j) break; // ERROR: break
#pragma omp sections
  {
    goto second; // ERROR: second sections
#pragma omp section
  second:;
  }
  goto allocated; // ERROR: allocate
  {
    int cell;
#pragma omp allocate(cell)
  allocated:;
  }
#pragma omp task
  n = ({ return; 1; }); // ERROR: return task
}
