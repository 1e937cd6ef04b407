// A user's own mutator, to chain before ours. It changes every input.
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static uint8_t changed[1 << 20];
static uint8_t made[1 << 20];

void *afl_custom_init(void *afl, unsigned seed) { return changed; }

void afl_custom_deinit(void *state) {}

unsigned afl_custom_fuzz_count(void *state, const uint8_t *data, size_t size) {
  return 4;
}

size_t afl_custom_fuzz(void *state, uint8_t *data, size_t size, uint8_t **out,
                       uint8_t *other, size_t other_size, size_t max_size) {
  memcpy(made, data, size);
  made[size / 2]++;
  *out = made;
  return size;
}

size_t afl_custom_post_process(void *state, uint8_t *data, size_t size,
                               uint8_t **out) {
  memcpy(changed, data, size);
  changed[size - 1] |= 0x80;
  *out = changed;
  return size;
}
