// A faulty use of a macro is an error where it is used.
#define PAIR(a, b) a ## b
#define SOME(a, b, ...)

PAIR(1) // ERROR: PAIR "takes 2" "given 1"
PAIR(1, 2, 3) // ERROR: PAIR "given 3"
SOME(1) // ERROR: "at least 2"
int PAIR(x, =) 1; // ERROR: pasting
int y @; // ERROR: stray
int z; 'a // ERROR: terminating
PAIR(1, (2) // ERROR: closing
