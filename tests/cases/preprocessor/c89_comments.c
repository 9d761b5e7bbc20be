// Strict C89 has no comments to the end of the line, where that makes a difference.
// FLAGS: -std=c89
int main(void) {
  int two = 6 //* a division */ 3
      ;
  return two != 2;
}
