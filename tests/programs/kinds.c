// One fault of each category that is no memory error, chosen by the first
// byte. The comments mark the lines that must be named.
#include "main.h"

#include <stdlib.h>

#define APART __attribute__((noinline)) static

volatile int sink;
void *volatile block;

APART void step(void) { sink += 1; }

APART void spin(void) {
  // clang-format off
  for (;;) { step(); sink -= 1; } // hangs: hang
  // clang-format on
}

APART void leak(void) {
  block = malloc(24); // leaks: memory-leak
  block = NULL;
}

APART void hoard(void) {
  block = malloc((size_t)1 << 41); // memory: allocation-size-too-big
  free(block);
}

APART void give_up(void) {
  abort(); // aborts: abort
}

static void consume(const uint8_t *data, size_t size) {
  if (size == 0)
    return;
  if (data[0] == 'h')
    spin();
  if (data[0] == 'l')
    leak();
  if (data[0] == 'm')
    hoard();
  if (data[0] == 'a')
    give_up();
}
