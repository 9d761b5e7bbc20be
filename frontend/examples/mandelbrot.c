// Draws the Mandelbrot set on one thread and then on all, and compares the two runs.
#include <omp.h>
#include <stdio.h>

enum { ROWS = 23, COLUMNS = 72, SAMPLES = 12, LIMIT = 3000 };

static char picture[ROWS][COLUMNS + 1];

static int steps_to_escape(double cx, double cy) {
  double x = 0, y = 0;
  int steps = 0;
  for (; steps < LIMIT && x * x + y * y <= 4; steps++) {
    double next_x = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next_x;
  }
  return steps;
}

// Fills in the picture and returns the area of the set.
static double draw(int threads) {
  const double width = 2.8 / COLUMNS, height = 2.3 / ROWS;
  long inside = 0;
#pragma omp parallel for num_threads(threads) collapse(2) schedule(dynamic) reduction(+ : inside)
  for (int row = 0; row < ROWS; row++)
    for (int column = 0; column < COLUMNS; column++) {
      int hits = 0;
      for (int sample = 0; sample < SAMPLES * SAMPLES; sample++) {
        double x = -2.1 + width * (column + (sample % SAMPLES + 0.5) / SAMPLES);
        double y = -1.15 + height * (row + (sample / SAMPLES + 0.5) / SAMPLES);
        hits += steps_to_escape(x, y) == LIMIT;
      }
      picture[row][column] = " .:-=+*#@"[(8 * hits + SAMPLES * SAMPLES - 1) / (SAMPLES * SAMPLES)];
      inside += hits;
    }
  return inside * width * height / (SAMPLES * SAMPLES);
}

int main(void) {
  int threads = omp_get_max_threads();
  double start = omp_get_wtime();
  double serial_area = draw(1);
  double serial = omp_get_wtime() - start;

  start = omp_get_wtime();
  double area = draw(threads);
  double parallel = omp_get_wtime() - start;

  for (int row = 0; row < ROWS; row++) puts(picture[row]);
  printf("area %.4f: %.3f s on 1 thread, %.3f s on %d, a speed-up of %.2f\n", area, serial,
         parallel, threads, serial / parallel);
  return area != serial_area;
}
