// Runs four kernels as target regions and as the shaders beside this file, on the same data and
// through the same runtime. Prints `NAME SECONDS SECONDS` for each, the region's time first.
//
// usage: kernels SHADERS.image ROUNDS
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 1 << 22, SIDE = 1 << 11, MATRIX = 320, GROUP = 128 };

static void saxpy(const float *a, const float *b, float *result, int n) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) result[i] = 2.5f * a[i] + b[i];
}

static void stencil(const float *a, const float *b, float *result, int n) {
#pragma omp target teams distribute parallel for collapse(2)
  for (int row = 1; row < n - 1; row++)
    for (int column = 1; column < n - 1; column++) {
      int i = row * n + column;
      result[i] = 0.25f * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n]);
    }
}

static void reduction(const float *a, const float *b, float *result, int n) {
  float sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++) sum += a[i] * b[i];
  *result = sum;
#pragma omp target update to(result[0 : 1])
}

static void product(const float *a, const float *b, float *result, int n) {
#pragma omp target teams distribute parallel for collapse(2)
  for (int row = 0; row < n; row++)
    for (int column = 0; column < n; column++) {
      float sum = 0;
      for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
      result[row * n + column] = sum;
    }
}

static const struct kernel {
  const char *name;
  void (*region)(const float *, const float *, float *, int);
  int n, groups;
} kernels[] = {
    {"saxpy", saxpy, N, N / GROUP},
    {"stencil", stencil, SIDE, N / GROUP},
    {"reduction", reduction, N, 256},
    {"product", product, MATRIX, MATRIX * MATRIX / GROUP},
};
enum { KERNELS = sizeof kernels / sizeof *kernels };

// libomptarget's interface, as `forklift_abi::offload` describes it.
struct entry { const void *address; const char *name; uint64_t size, flags; };
struct image { char *start, *end; struct entry *first, *last; };
struct descriptor { int count; struct image *images; struct entry *first, *last; };
struct arguments {
  uint32_t version, count;
  void *bases, *begins, *sizes, *types, *names, *mappers;
  uint64_t trip_count, flags;
  uint32_t teams[3], threads[3], team_memory;
};
void __tgt_register_lib(struct descriptor *);
int __tgt_target_kernel(void *, int64_t, int, int, const void *, struct arguments *);

static void register_shaders(const char *path) {
  static char bytes[1 << 20];
  static struct entry entries[KERNELS];
  static struct image image = {bytes};
  static struct descriptor descriptor = {1, &image, entries, entries + KERNELS};
  FILE *file = fopen(path, "rb");
  if (!file) perror(path), exit(1);
  image.end = bytes + fread(bytes, 1, sizeof bytes, file);
  for (int k = 0; k < KERNELS; k++) entries[k] = (struct entry){kernels + k, kernels[k].name};
  __tgt_register_lib(&descriptor);
}

static float a[N], b[N], result[N], expected[N];

static void run_shader(const struct kernel *kernel) {
  enum { PARAMETER = 0x20, LITERAL = 0x100 };
  void *words[] = {a, b, result, (void *)(intptr_t)kernel->n};
  uint64_t sizes[4] = {0}, types[] = {PARAMETER, PARAMETER, PARAMETER, PARAMETER | LITERAL};
  struct arguments arguments = {3, 4, words, words, sizes, types};
  arguments.teams[0] = kernel->groups, arguments.threads[0] = GROUP;
  if (__tgt_target_kernel(NULL, 0, kernel->groups, GROUP, kernel, &arguments)) exit(1);
}

// Leaves what it computes in `result`.
static double time_once(const struct kernel *kernel, int is_shader) {
  omp_target_memset(omp_get_mapped_ptr(result, 0), 0, sizeof result, 0);
  double start = omp_get_wtime();
  if (is_shader) run_shader(kernel);
  else kernel->region(a, b, result, kernel->n);
  double seconds = omp_get_wtime() - start;
#pragma omp target update from(result)
  return seconds;
}

int main(int count, char **words) {
  if (count != 3) return 2;
  register_shaders(words[1]);
  // These make every sum exact, in any order.
  for (int i = 0; i < N; i++) a[i] = i % 3, b[i] = i % 5 - 1;
#pragma omp target data map(to : a, b) map(alloc : result)
  for (const struct kernel *kernel = kernels; kernel < kernels + KERNELS; kernel++) {
    double best[2] = {1e9, 1e9};
    // The driver compiles in the first round.
    for (int round = 0; round <= atoi(words[2]); round++) {
      double region = time_once(kernel, 0);
      memcpy(expected, result, sizeof result);
      double shader = time_once(kernel, 1);
      if (memcmp(expected, result, sizeof result)) {
        fprintf(stderr, "%s: the region and the shader disagree\n", kernel->name);
        exit(1);
      }
      if (region < best[0]) best[0] = region;
      if (shader < best[1]) best[1] = shader;
    }
    printf("%s %f %f\n", kernel->name, best[0], best[1]);
  }
}
