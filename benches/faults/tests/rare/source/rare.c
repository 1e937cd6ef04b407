// One fault, which comes once in 256 runs of the one kind of input that reaches
// it.
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

volatile char slots[8];
volatile size_t inside;

static uint64_t hash(const uint8_t *data) {
  uint64_t sum = 0;
  for (int at = 0; at < 24; at++)
    sum = (sum ^ sum >> 29 ^ data[at]) * 0x9e3779b97f4a7c15;
  return sum >> 32;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size != 24)
    return 0;
  usleep(20); // so that the fault is rare on a fast machine too
  if (data[0] == 'R')
    slots[(hash(data) % 256 == 0) * sizeof slots] = 1; // right
  if (data[0] == 'W')
    slots[inside] = 2; // wrong
  return 0;
}
