#ifndef WITH_ELSE
#define WITH_ELSE
#else
repeated++;
#endif
