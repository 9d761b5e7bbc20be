// A faulty directive is an error at its line, and the next one is still read.
#inclde <stdio.h> // ERROR: unknown "'#include'"
#include stdio.h // ERROR: expected header
#define 1 // ERROR: "macro name"
#define defined // ERROR: defined
#define TWO(a, a) // ERROR: duplicate
#define OPEN(a // ERROR: "')'"
#define TEXT(a) #b // ERROR: parameter
#define EDGE(a) a ## // ERROR: "each side"
#define NESTED(...) __VA_OPT__(__VA_OPT__()) // ERROR: nest
#line x // ERROR: "line number"
#error stop here // ERROR: "stop here"
#endif // ERROR: without
#if 1 / 0 // ERROR: zero
#elif 1.5 // ERROR: integer
#elif UNKNOWN(1) // ERROR: UNKNOWN function-like
#elif 1 2 // ERROR: operator
#else
#else // ERROR: after
#endif
#if 1 // ERROR: without endif
