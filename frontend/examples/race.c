// Counts primes, with a data race that -fsanitize=thread finds. `reduction(+ : primes)` mends it.
#include <stdio.h>

static int is_prime(int n) {
  for (int divisor = 2; divisor * divisor <= n; divisor++)
    if (n % divisor == 0) return 0;
  return 1;
}

int primes;

int main(void) {
#pragma omp parallel for num_threads(2)
  for (int n = 2; n < 1000; n++)
    if (is_prime(n)) primes++;
  printf("%d primes\n", primes);
}
