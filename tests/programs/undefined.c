// Undefined behaviour, chosen by the first byte. Two are of one kind.
#include "main.h"

#include <limits.h>

volatile int sink;
struct {
  int few[4], many[64];
} tables;

static void consume(const uint8_t *data, size_t size) {
  if (size < 2)
    return;
  if (data[0] == 'o')
    sink = (INT_MAX - 100) + data[1]; // fault: signed-integer-overflow
  if (data[0] == 'p')
    sink = (INT_MAX - 90) + data[1]; // fault: signed-integer-overflow
  if (data[0] == 's')
    sink = 1 << (data[1] & 63); // fault: invalid-shift
  if (data[0] == 'i')
    tables.few[data[1] & 7] = 1; // fault: out-of-bounds-index
}
