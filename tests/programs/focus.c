// Only a few bytes of a long input matter. It counts the executions in which
// they are changed, and not as in the one before.
#include "family.h"

enum { LENGTH = 4096, START = 2000, WIDTH = 16 };

char table[256];
volatile int sink;

UNSEEN static int is_changed(const uint8_t *data, size_t size) {
  static uint32_t last;
  uint32_t hash = 0;
  for (size_t index = START; index < START + WIDTH && size == LENGTH; ++index)
    hash = hash * 31 + (data[index] ^ 1);
  tally('A');
  if (hash && hash != last)
    tally('N');
  last = hash ? hash : last;
  // The new queue entry must differ from the seed here alone.
  for (size_t index = 0; index < size; ++index)
    if (data[index] != 1 && index - START >= WIDTH)
      return 0;
  return hash != 0;
}

static void consume(const uint8_t *data, size_t size) {
  if (is_changed(data, size))
    sink = table[data[0]];
}
