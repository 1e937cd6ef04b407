// All seeds go through the same sites, and all but the seed of As are slow.
#include "family.h"
#include <unistd.h>

char table[256];
volatile int sink;

UNSEEN static void dawdle(const uint8_t *data, size_t size) {
  if (family_of(data, size) != 'a')
    usleep(8000);
}

static void consume(const uint8_t *data, size_t size) {
  dawdle(data, size);
  sink = table[data[0]] + table[data[size - 1]];
}
