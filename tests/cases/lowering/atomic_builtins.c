// What each __atomic and __sync builtin yields and leaves behind.
#include "parts/opaque.h"

#define TRY(type)                                                                       \
  do {                                                                                  \
    type x = 12, seen = 0, other = 5;                                                   \
    CHECK(__atomic_fetch_add(&x, 3, 0) == 12 && __atomic_sub_fetch(&x, 1, 5) == 14);    \
    CHECK(__atomic_fetch_and(&x, 7, 2) == 14 && __atomic_or_fetch(&x, 9, 3) == 15);     \
    CHECK(__atomic_xor_fetch(&x, 5, 4) == 10 && __atomic_nand_fetch(&x, 6, 5) == (type)~2); \
    CHECK(__atomic_exchange_n(&x, 1, OPAQUE(5)) == (type)~2 && __atomic_load_n(&x, 2) == 1); \
    CHECK(!__atomic_compare_exchange_n(&x, &seen, 2, 0, 5, 0) && seen == 1 && x == 1);  \
    CHECK(__atomic_compare_exchange(&x, &seen, &other, 0, 5, 5) && x == 5);             \
    __atomic_store_n(&x, -1, 3), __atomic_load(&x, &seen, 5);                           \
    CHECK(seen == (type)-1 && __sync_val_compare_and_swap(&x, -1, 7) == (type)-1);      \
    __atomic_exchange(&x, &other, &seen, 5);                                            \
    CHECK(seen == 7 && __sync_val_compare_and_swap(&x, 6, 0) == 5 && x == 5);           \
    CHECK(__sync_bool_compare_and_swap(&x, 5, 8) && __sync_fetch_and_sub(&x, 1) == 8);  \
    CHECK(__sync_add_and_fetch(&x, 2) == 9 && __sync_lock_test_and_set(&x, 1) == 9);    \
    __sync_lock_release(&x), __sync_synchronize();                                      \
    CHECK(x == 0);                                                                      \
  } while (0)

int main(void) {
  TRY(signed char);
  TRY(unsigned short);
  TRY(int);
  TRY(unsigned long);

  int cells[4], *cursor = cells;
  CHECK(__atomic_add_fetch(&cursor, 2 * sizeof(int), 5) == cells + 2);
  double real = 1.5, copy, next = 2.5;
  __atomic_load(&real, &copy, 0), __atomic_store(&real, &next, 0);
  CHECK(copy == 1.5 && real == 2.5);
  char flag = 0;
  CHECK(!__atomic_test_and_set(&flag, 2) && __atomic_test_and_set(&flag, 2));
  __atomic_clear(&flag, 3);
  CHECK(!flag);
  _Static_assert(__atomic_always_lock_free(8, 0) && !__atomic_always_lock_free(32, 0), "");
}
