#ifndef WITH_TAIL
#define WITH_TAIL
#endif
repeated++;
