// A guard.
#ifndef GUARD
#define GUARD
guarded++;
#endif
