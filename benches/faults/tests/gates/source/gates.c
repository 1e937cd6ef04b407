// Faults that any fuzzer finds, that only some find, and that none can.
#include <stddef.h>
#include <stdint.h>
#include <string.h>

volatile char slots[8];
volatile size_t past = sizeof slots, inside;

static uint64_t hash(const uint8_t *data) {
  uint64_t sum = 0;
  for (int at = 0; at < 16; at++)
    sum = (sum ^ sum >> 29 ^ data[at]) * 0x9e3779b97f4a7c15;
  return sum;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < 16)
    return 0;
  slots[inside] = 1; // always
  if (data[0] == 'B')
    slots[inside + 1] = 2; // behind a byte
  if (data[0] == 'C' && size == 16)
    slots[past] = 3; // easy
  if (memcmp(data, "password", 8) == 0)
    slots[past + 1] = 4; // behind a word
  if (hash(data) == 0x0123456789abcdef)
    slots[past + 2] = 5; // never
  return 0;
}
