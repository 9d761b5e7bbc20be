// Splices, digraphs, trigraphs and names beyond ASCII.
// FLAGS: -trigraphs
%:include "../check.h"
??=include <string.h>

/* A directive may follow a comment. */ # /* or hold one */ def\
ine SIX /* even over
two lines */ 6

int ma\
in(void) <%
  int größe<:2:> = ??< 1, 2 ??>, $ = 1\
0;
  CHECK(gr\u00f6\U000000dfe??(1??) == 2 && $ == 10);
  $ +\
= SIX; // This comment goes on. \
  $ = 0;
  /\
* So does this. *\
/ CHECK($ == 16);
  CHECK(strcmp("a\
b??!/* // */", "ab|/* /" "/ */") == 0);
  CHECK($+++1 == 17 && 0x1p+2 == 4);
%>
