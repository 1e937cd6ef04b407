// Inputs that count only if their first eight bytes are a checksum of the rest.
#include <stdint.h>
#include <string.h>

enum { SEAL = 8 };

static uint64_t checksum(const uint8_t *data, size_t size) {
  uint64_t sum = 1;
  for (size_t at = SEAL; at < size; ++at)
    sum = (sum ^ sum >> 29 ^ data[at]) * 0x9e3779b97f4a7c15;
  return sum;
}

static void seal(uint8_t *data, size_t size) {
  const uint64_t sum = checksum(data, size);
  if (size >= SEAL)
    memcpy(data, &sum, SEAL);
}

// Without a branch that could be solved for the checksum.
static size_t length_if_sealed(const uint8_t *data, size_t size) {
  uint64_t given = 0;
  memcpy(&given, data, size < SEAL ? 0 : SEAL);
  const uint64_t wrong = (given ^ checksum(data, size)) * 0x9e3779b97f4a7c15;
  return size & (((wrong | -wrong) >> 63) - 1);
}
