// A format that may come from outside, with no values, is an error if the command line says so.
// FLAGS: -Werror=format-security
#include <libintl.h>
#include <stdio.h>

static const char fixed[] = "fixed";

void greet(char *name, int n) {
  printf(name);                  // ERROR: format-security
  fprintf(stderr, n ? "" : name); // ERROR: format-security
  printf(name, n);
  printf(fixed);
  printf(n ? "one" : gettext("other"));
}
