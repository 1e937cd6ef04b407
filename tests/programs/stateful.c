// One fault that any process shows, and one that needs earlier inputs.
#include "main.h"

char table[8];
volatile int sink;

static void consume(const uint8_t *data, size_t size) {
  static size_t runs;
  if (size > 0 && data[0] == 'A')
    sink = table[size % 2 + 8]; // fault: global-buffer-overflow
  if (++runs > 100 && size > 0 && data[0] % 8 == 2)
    table[runs % 2 + 8] = 1; // site: stateful
}
