// Each rank sums its share with a team of threads, and rank 0 gathers the sums.
#include <mpi.h>
#include <omp.h>
#include <stdio.h>

int main(int argc, char **argv) {
  int support, rank, ranks;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &support);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  long sum = 0, threads = 0;
#pragma omp parallel num_threads(3) reduction(+ : sum, threads)
  {
    threads++;
#pragma omp for
    for (int i = rank; i < 1000; i += ranks) sum += i;
  }

  long own[] = {sum, threads}, all[2];
  MPI_Reduce(own, all, 2, MPI_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("forkcc %d: %ld from %ld threads\n", __FORKCC__, all[0], all[1]);
  return MPI_Finalize();
}
