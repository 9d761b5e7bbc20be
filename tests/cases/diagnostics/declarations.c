// Constraints on declarations.
int twice = 1;
int twice = 2;                // ERROR: twice
long twice;                   // ERROR: conflicting
int function(int);
int function(char *);         // ERROR: conflicting
static int function(int);     // ERROR: static
typedef int function;        // ERROR: redefinition
long char mixed;              // ERROR: specifiers
static extern int classes;    // ERROR: "storage class"
register int global;          // ERROR: "file scope"
void nothing;                 // ERROR: void
int negative[-1];             // ERROR: negative
int varying[twice];           // ERROR: "variable length"
int functions[2](void);       // ERROR: function
int returns_array(void)[2];   // ERROR: "cannot return"
int same(int a, int a);       // ERROR: redefinition
typedef int star[*];          // ERROR: prototype
int old(a) char a; { return a; }
int old(long, long);          // ERROR: definition
size_type unknown;            // ERROR: "unknown type" size_type
_Static_assert(1 > 2, "why"); // ERROR: failed why
struct never forever;         // ERROR: incomplete
