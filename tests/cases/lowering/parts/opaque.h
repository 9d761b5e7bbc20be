// OPAQUE(x) is x, but no compiler can know that: what is done with it happens at run time.
#include "../../check.h"

#define OPAQUE(x) ({ volatile __typeof__(x) opaque_ = (x); opaque_; })
#define NOINLINE __attribute__((noinline))
