// After a syntax error, the next statement, member or declaration is read as usual.
struct s {
  int a b;            // ERROR: expected
  int c;
};
int list[] = {1 2};   // ERROR: "expected ',' or '}'"

int f(struct s s) {
  int x = s.c         // ERROR: "expected ';'"
  x = (1 + ;          // ERROR: "expected an expression"
  for (x = 0; x <; x++) { x++; } // ERROR: "expected an expression"
  if (x) int y;       // ERROR: declaration
  f(s;                // ERROR: "')'"
  else x++;
  return undeclared;  // ERROR: undeclared
}
}                     // ERROR: "expected a declaration"
int g(void) {
  return 1;           // ERROR: "end of the file"
