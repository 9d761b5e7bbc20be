#include <stdio.h>

#include "team.h"

#ifndef __FORKCC__
#error the build system chose another compiler
#endif

int main(void) { printf("%d\n", sum_of_thread_numbers()); }
