// What the assembler objects to is reported at the `asm` that it came from.
asm(".text\n\n.no_such_directive"); // ERROR: no_such_directive

void f(void) {
  asm("nop\n\tnop");
  asm("nop\n\tfrobnicate"); // ERROR: frobnicate
}
