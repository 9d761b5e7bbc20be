// Constraints on structures, unions and enumerations.
struct s {
  int a;
  union { int a; };   // ERROR: duplicate
  struct s self;      // ERROR: incomplete
  int method(void);   // ERROR: function
  int wide : 33;      // ERROR: width
  int named : 0;      // ERROR: zero
  float real : 2;     // ERROR: bit-field
  static int shared;  // ERROR: "storage class"
  int flexible[];     // ERROR: last
  int count;
};
restrict int plain;   // ERROR: restrict
struct s { int b; };  // ERROR: redefinition
union s *other;       // ERROR: tag
enum { A, A };        // ERROR: redefinition
enum { B = 1.5 };     // ERROR: "integer constant"
enum { C = 2147483647, D }; // ERROR: fit

int use(struct s value, struct s *pointer) {
  value->count;       // ERROR: "use '.'"
  pointer.count;      // ERROR: "use '->'"
  return value.cuont; // ERROR: "did you mean 'count'"
}
