// Two pairs of sites, alike in all but one fault. Each pair shares an index.
#include "main.h"

char small[8], wide[3][256];
volatile int sink;

__attribute__((noinline)) void faulty_pair(size_t index) {
  sink = wide[0][index]; // site: sibling
  sink = small[index];   // fault: global-buffer-overflow
}

__attribute__((noinline)) void sound_pair(size_t index) {
  sink = wide[1][index]; // site: stranger
  sink = wide[2][index];
}

static void consume(const uint8_t *data, size_t size) {
  if (size < 2)
    return;
  faulty_pair(data[0] & 15);
  sound_pair(data[1] & 15);
}
