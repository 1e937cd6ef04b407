// Each rung needs its number and a checksum of that, which only this file's own
// mutator knows, unless it is built with -DOPEN.
#include <stdint.h>
#include <string.h>

static uint64_t checksum(uint64_t rung) {
  return (rung + 1) * 0x9e3779b97f4a7c15;
}

#ifdef MUTATOR
static uint64_t made[1 << 17];

void *afl_custom_init(void *afl, unsigned seed) { return made; }

void afl_custom_deinit(void *state) {}

unsigned afl_custom_fuzz_count(void *state, const uint8_t *data, size_t size) {
  return 8;
}

size_t afl_custom_fuzz(void *state, uint8_t *data, size_t size, uint8_t **out,
                       uint8_t *other, size_t other_size, size_t max_size) {
  static uint64_t rung;
  made[0] = ++rung;
  made[1] = checksum(rung);
  *out = (uint8_t *)made;
  return 16;
}
#else
#include "main.h"

char table[256];
volatile int sink;

#define RUNG(n)                                                                \
  case n:                                                                      \
    sink = sink * (n) + table[data[0]];                                        \
    break;
#define RUNGS4(n) RUNG(n) RUNG(n + 1) RUNG(n + 2) RUNG(n + 3)
#define RUNGS16(n) RUNGS4(n) RUNGS4(n + 4) RUNGS4(n + 8) RUNGS4(n + 12)
#define RUNGS64(n) RUNGS16(n) RUNGS16(n + 16) RUNGS16(n + 32) RUNGS16(n + 48)

static void consume(const uint8_t *data, size_t size) {
  uint64_t words[2] = {0};
  memcpy(words, data, size < sizeof words ? size : sizeof words);
#ifdef OPEN
  words[1] = checksum(words[0] %= 256);
#endif
  if (words[1] == checksum(words[0]))
    switch (words[0]) { RUNGS64(0) RUNGS64(64) RUNGS64(128) RUNGS64(192) }
}
#endif
