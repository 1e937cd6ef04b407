// All seeds go through the same sites. A seed of Cs that has changed in any way
// aborts.
#include "family.h"

char table[256];
volatile int sink;

UNSEEN static void abort_if_changed(const uint8_t *data, size_t size) {
  const int family = family_of(data, size);
  for (size_t index = 0; index < size; ++index)
    if (family == 'C' && data[index] != 'C')
      abort();
}

static void consume(const uint8_t *data, size_t size) {
  abort_if_changed(data, size);
  sink = table[data[0]] + table[data[size - 1]];
}
