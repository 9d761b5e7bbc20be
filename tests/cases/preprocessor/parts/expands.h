// EXPANDS_TO(text, tokens...) checks what the tokens become. Spaces count only in SPELLS.
#include <string.h>

#include "../../check.h"

#define SPELLING(...) #__VA_ARGS__
#define SPELLS(text, ...) CHECK(strcmp(text, SPELLING(__VA_ARGS__)) == 0)
#define EXPANDS_TO(text, ...) CHECK(same_but_for_spaces(text, SPELLING(__VA_ARGS__)))

static int same_but_for_spaces(const char *left, const char *right) {
  for (;; left++, right++) {
    left += strspn(left, " ");
    right += strspn(right, " ");
    if (*left != *right || !*left) return *left == *right;
  }
}
