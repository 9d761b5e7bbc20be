// Declarative directives must fit what they declare.
#include <omp.h>

int used, *pointer = &used;
#pragma omp threadprivate(used) // ERROR: used already
#pragma omp declare reduction(+: int: omp_out += omp_in) // ERROR: "built in"
#pragma omp declare reduction(mix: int: omp_out += used) // ERROR: used omp_in
#pragma omp declare simd linear(step: step) uniform(missing) // ERROR: missing parameter
int scale(int step);
#pragma omp declare simd linear(index: step) // ERROR: step uniform
int walk(int index, int step);
#pragma omp declare simd // ERROR: function
int not_a_function;
#pragma omp declare variant(walk) match(construct = {parallel}) // ERROR: walk type
int one(int);
#pragma omp declare variant(scale) match(devise = {kind(cpu)}) // ERROR: devise device
int two(int);
#pragma omp declare varient(scale) // ERROR: "declare variant"
#pragma omp end assumes // ERROR: "begin assumes"
#pragma omp error message("no such machine") // ERROR: "no such machine"

void f(int parameter) {
  int local;
#pragma omp threadprivate(local) // ERROR: local static
#pragma omp allocate(parameter) // ERROR: parameter
#pragma omp allocate(local) align(24) // ERROR: "power of two"
#pragma omp atomic
  local++;
#pragma omp dispatch
  local++; // ERROR: dispatch call
  [[omp::directiv(barrier)]]; // ERROR: directive
}

#pragma omp requires atomic_default_mem_order(seq_cst) // ERROR: precede
#pragma omp begin declare variant match(device = {kind(cpu)}) // ERROR: "end declare variant"
