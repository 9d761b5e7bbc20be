// Assembly is refused in a function that is emitted.
int main(void) {
  __asm__("nop; nop"); // ERROR: "inline assembly"
}
