// Compresses standard input at every level and with every strategy, and back again.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "zlib.h"

#define REQUIRE(condition) ((condition) ? (void)0 : (puts("failed: " #condition), exit(1)))

enum { LIMIT = 1 << 17 };
static unsigned char original[LIMIT], packed[2 * LIMIT], restored[LIMIT];

static void round_trip(unsigned size, int level, int strategy) {
  z_stream out = {.next_in = original, .avail_in = size};
  out.next_out = packed, out.avail_out = sizeof packed;
  REQUIRE(deflateInit2(&out, level, Z_DEFLATED, 31, 8, strategy) == Z_OK);
  REQUIRE(deflate(&out, Z_FINISH) == Z_STREAM_END && deflateEnd(&out) == Z_OK);
  printf("%d %d: %lu %08lx %08lx\n", level, strategy, out.total_out,
         crc32(0, packed, out.total_out), adler32(1, packed, out.total_out));

  // Small and odd amounts of room take inflate through its slow paths too.
  z_stream in = {.next_in = packed, .avail_in = out.total_out, .next_out = restored};
  REQUIRE(inflateInit2(&in, 31) == Z_OK);
  int status;
  do {
    unsigned room = LIMIT - in.total_out, step = 97 + 400 * level;
    in.avail_out = room < step ? room : step;
  } while ((status = inflate(&in, Z_NO_FLUSH)) == Z_OK);
  REQUIRE(status == Z_STREAM_END && inflateEnd(&in) == Z_OK);
  REQUIRE(in.total_out == size && !memcmp(original, restored, size));
}

int main(void) {
  unsigned size = fread(original, 1, LIMIT - 1, stdin);
  for (int level = 0; level <= 9; level++)
    for (int strategy = Z_DEFAULT_STRATEGY; strategy <= Z_FIXED; strategy++)
      round_trip(size, level, strategy);

  char line[64];
  gzFile file = gzopen("test.gz", "wb");
  REQUIRE(gzprintf(file, "%s %u %.2f\n", "size", size, size / 3.0) > 0 && gzclose(file) == Z_OK);
  file = gzopen("test.gz", "rb");
  REQUIRE(gzgets(file, line, sizeof line) && gzclose(file) == Z_OK);
  printf("%sdone\n", line);
}
