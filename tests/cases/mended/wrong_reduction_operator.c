// The clause and the loop have the same operator.
int main(void) {
  long product = 1;
#pragma omp parallel for reduction(* : product)
  for (int i = 1; i <= 10; i++)
    product *= i;
  return product != 3628800;
}
