// It counts the names that just fill, or just miss, a buffer of a usual size.
// No coverage leads to them.
#include "family.h"

char table[256];
volatile int sink;

UNSEEN static void measure(const uint8_t *data, size_t size) {
  size_t length = 0;
  while (length < size && data[length] == 'x')
    ++length;
  tally('A');
  for (size_t buffer = 64; buffer <= 1024; buffer *= 2)
    if (buffer - 1 <= length && length <= buffer + 1)
      tally('B');
}

static void consume(const uint8_t *data, size_t size) {
  measure(data, size);
  sink = table[data[0]];
}
