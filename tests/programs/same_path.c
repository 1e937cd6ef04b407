// Two faults on one path, so that AFL++ takes the second for the first.
#include "main.h"

char first[8], second[8];
volatile int sink;

static void consume(const uint8_t *data, size_t size) {
  if (size < 2)
    return;
  sink = first[data[0] & 15];  // fault: global-buffer-overflow
  sink = second[data[1] & 15]; // fault: global-buffer-overflow
}
