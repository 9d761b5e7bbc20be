// Only a definition that differs is worth a warning.
// FLAGS: -Wall -Werror -Wno-error=macro-redefined -Wno-error=cpp -Wno-error=unknown-pragmas
#include "../check.h"

#define VALUE 1
#define VALUE 2 // WARNING: VALUE redefined
#warning take care // WARNING: "take care"
#pragma vendor thing // WARNING: ignoring vendor

#pragma GCC diagnostic error "-Wmacro-redefined"
#define SUM(a, b) a + b
#define SUM( a,b )   a /* the same */ +	b

int main(void) { CHECK(SUM(VALUE, 1) == 3); }
