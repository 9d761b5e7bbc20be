// Device code cannot use what only the host has.
// FLAGS: -fopenmp-targets=x86_64-unknown-linux-gnu

int changing;
int host_only(void);
#pragma omp declare target enter(host_only) device_type(host)

static int read(void) { return changing; } // ERROR: changing "declare target"

int main(void) {
#pragma omp target
  read(), host_only(); // ERROR: host_only device_type
}
