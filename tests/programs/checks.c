// Checks that no blind mutant fails, chosen by the first byte. No branch shows
// how near an input comes.
#include "main.h"

#include <assert.h>
#include <string.h>

volatile int sink, limit = 200;
struct {
  char few[70000], many[64];
} tables;

static void consume(const uint8_t *data, size_t size) {
  uint32_t words[2];
  if (size < 1 + sizeof words)
    return;
  memcpy(words, data + 1, sizeof words);
  const uint32_t scaled = 3 * words[0] + words[1];
  if (data[0] == 'a')
    assert(scaled - 70000001 > 5); // fault: assertion-failure
  if (data[0] == 'd')
    sink = 1000 / (scaled - 50000017); // fault: FPE
  if (data[0] == 'n')
    assert(data[1] / 2 + 70 < limit); // site: near
  if (data[0] == 'z' && words[0] == 0x5eed1e55)
    assert(0); // fault: assertion-failure
#ifdef UNDEFINED
  const int folded = (scaled + 1234567) % 1000000007;
  if (data[0] == 'o')
    sink = folded + 1147483643; // undefined: signed-integer-overflow
  if (data[0] == 'i')
    tables.few[scaled % 70001] = 1; // undefined: out-of-bounds-index
#endif
}
