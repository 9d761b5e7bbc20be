// A mapper may follow a list to its end, have a name, and serve updates and unstructured data.
// FLAGS: -fopenmp-targets=x86_64-unknown-linux-gnu
#include <omp.h>
#include "../check.h"

struct node { int value; struct node *next; };
#pragma omp declare mapper(struct node n) map(n, n.next[0 : n.next != NULL])

typedef struct { int length, *cells; } vector;
#pragma omp declare mapper(vector v) map(v, v.cells[0 : v.length])
#pragma omp declare mapper(first : vector v) map(to : v) map(v.cells[0 : 1])

struct matrix { char name; vector rows[2]; };

int main(void) {
  struct node c = {3, NULL}, b = {2, &c}, a = {1, &b};
#pragma omp target
  for (struct node *each = &a; each; each = each->next) each->value *= 10;
  CHECK(a.value == 10 && c.value == 30 && a.next == &b && b.next == &c && !c.next);
  CHECK(!omp_target_is_present(&c, 0));

  int top[2] = {1, 2}, bottom[3] = {3, 4, 5};
  struct matrix m = {'m', {{2, top}, {3, bottom}}};
#pragma omp target enter data map(to : m)
#pragma omp target
  m.name = 'n', m.rows[0].cells[1] = 20, m.rows[1].cells[2] = 50;
  CHECK(top[1] == 2 && bottom[2] == 5);
#pragma omp target update from(m.rows[0])
  CHECK(top[1] == 20 && bottom[2] == 5 && m.rows[0].cells == top);
#pragma omp target exit data map(from : m)
  CHECK(m.name == 'n' && bottom[2] == 50 && m.rows[1].cells == bottom);
  CHECK(!omp_target_is_present(top, 0) && !omp_target_is_present(&m, 0));

  vector v = {2, top};
#pragma omp target map(mapper(first), tofrom : v)
  v.cells[0] = 11, v.length = 0;
  CHECK(top[0] == 11 && v.length == 2);
}
