// A statement that cannot be compiled is an error at its line, unless nothing reaches it.
// TARGET: x86_64
static inline void unused(int n) { asm("int %0" : : "i"(n)); }

int f(int n) {
  asm("int %0" : : "i"(n));                  // ERROR: constraint "constant expression"
  asm("nop %1" : : "r"(n));                  // ERROR: "no operand 1"
  asm("mov %eax, %0" : "=r"(n));             // ERROR: "%%"
  asm("nop" : : "a"(1), "a"(2));             // ERROR: "same register"
  asm("nop" : : : "rzx");                    // ERROR: rzx
  asm("jmp elsewhere");                      // ERROR: "jumps to 'elsewhere'"
  asm("pushq %rax");                         // ERROR: "stack pointer"
  asm("mov %0, %%rsp" : : "r"(0l));          // ERROR: "stack pointer"
  asm("xor %eax, %eax; ret");                // ERROR: returns
  asm("pushfq; popq %q0" : "=r"(n));
  return n;
}
