#if AGAIN !defined(WITH_MACRO)
#define WITH_MACRO
repeated++;
#endif
