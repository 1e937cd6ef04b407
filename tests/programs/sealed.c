// Faults behind a checksum. With -DMUTATOR, AFL++'s mutator that adds it.
#include "sealed.h"

#ifdef MUTATOR
#include <stdlib.h>

static uint8_t sealed[1 << 20];

void *afl_custom_init(void *afl, unsigned seed) { return sealed; }

void afl_custom_deinit(void *state) {}

size_t afl_custom_post_process(void *state, uint8_t *data, size_t size,
                               uint8_t **out) {
  if (size == 0) // as plain AFL++ never has it
    abort();
  seal(*out = memcpy(sealed, data, size), size);
  return size;
}
#else
#include "main.h"

char table[50000];

static void consume(const uint8_t *data, size_t size) {
  uint32_t words[2];
  if (length_if_sealed(data, size) < SEAL + sizeof words)
    return;
  memcpy(words, data + SEAL, sizeof words);
  if (words[0] * 5 + 3 == 0x7ea5c0de)
    table[words[1] % (sizeof table + 1)] = 1; // fault: global-buffer-overflow
}
#endif
