// Constraints on operands.
struct s { int bits : 2; } s;
int two(int, int);

void f(int *p, double d, const int fixed, register int fast) {
  int length, array[2];
  lenght = 1;         // ERROR: undeclared "did you mean 'length'"
  1 = 2;              // ERROR: lvalue
  fixed++;            // ERROR: read-only
  array = p;          // ERROR: array
  p = d;              // ERROR: incompatible
  p + p;              // ERROR: "invalid operands"
  d % 2;              // ERROR: "invalid operands"
  *d;                 // ERROR: dereference
  p[d];               // ERROR: subscript
  &fast;              // ERROR: register
  &s.bits;            // ERROR: bit-field
  (int)s;             // ERROR: cast
  s ? 1 : 2;          // ERROR: scalar
  d ? s : 1;          // ERROR: arms
  two(1);             // ERROR: "too few"
  d();                // ERROR: call
  sizeof(struct t);   // ERROR: incomplete
  _Generic(d, int: 1); // ERROR: association double
}
