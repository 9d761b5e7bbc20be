// The declarative device directives are checked.

struct vector { int length, *cells; } other;
int both, function(void);
#pragma omp declare target enter(both)
#pragma omp declare target link(both) // ERROR: both
#pragma omp declare target link(function) // ERROR: function
#pragma omp declare target enter(nothing) // ERROR: nothing
#pragma omp end declare target // ERROR: begin
#pragma omp declare mapper(int n) map(n) // ERROR: structure
#pragma omp declare mapper(struct vector v) map(other) // ERROR: 'v'

void f(void) {
#pragma omp target
  ;
}
#pragma omp requires unified_shared_memory // ERROR: precede
#pragma omp begin declare target // ERROR: end
