// Faulty constants and initialisers.
int octal = 09;                     // ERROR: digit
int suffix = 1lul;                  // ERROR: suffix
long huge = 18446744073709551616;   // ERROR: "too large"
double exponent = 1e+;              // ERROR: floating
double hexadecimal = 0x1.8;         // ERROR: floating
char *escape = "\xg";               // ERROR: hexadecimal
char *surrogate = "\ud800";         // ERROR: universal
void *joined = u"a" L"b";           // ERROR: prefixes
int copied = octal;                 // ERROR: constant
int divided = 1 / 0;                // ERROR: constant
int outside[2] = {[2] = 1};         // ERROR: bounds
int unbraced[2] = 1;                // ERROR: braces
int wide[] = "narrow";              // ERROR: string
struct { int a; } missing = {.b = 1}; // ERROR: "no member"
_Thread_local int local;
int *address = &local;              // ERROR: constant
struct open { int n, a[]; } many[] = {{1, {2}}}; // ERROR: flexible
double sqrt(double), nan = sqrt(-1.0); // ERROR: constant
