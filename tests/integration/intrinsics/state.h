// What one call of an intrinsic reads and writes.
union Slot {
  _Alignas(32) float floats[8];
  double doubles[4];
  short shorts[16];
  int ints[8];
  long longs[4];
};

struct State {
  union Slot result, operands[32];
  // Pointers point to the middle of it.
  union Slot memory[4];
  // Null.
  struct State *next;
};
