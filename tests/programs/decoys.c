// Twenty decoys and four more branches, chosen by the input's first byte. It
// counts each one's executions in the file $TALLY.
#include "family.h"

#include <string.h>

#define APART __attribute__((noinline))

char table[256], small[8];
volatile int sink, never;

APART static void harmless(const uint8_t *data) {
  sink = table[data[1]]; // site: false
}

APART static void guarded(const uint8_t *data) {
  uint32_t word;
  memcpy(&word, data + 4, sizeof word);
  // The constant is not in the input as it stands, which defeats dictionaries.
  if (word + data[2] == 0x5eedf00d)
    sink = small[8 + data[1] % 2]; // site: true
}

APART static void impossible(const uint8_t *data) {
  if (never)
    sink = 7; // site: impossible
}

APART static void overlooked(const uint8_t *data) {
  if (data[3] > 0xc0)
    sink = small[8 + data[1] % 2]; // site: unflagged
}

#define DECOY(letter)                                                          \
  case letter:                                                                 \
    for (int turn = sink & 1; turn < 2; ++turn)                                \
      sink = sink * letter + table[data[1]];                                   \
    break;
#define DECOYS(letter)                                                         \
  DECOY(letter) DECOY(letter + 1) DECOY(letter + 2) DECOY(letter + 3)

static void consume(const uint8_t *data, size_t size) {
  if (size < 48)
    return;
  tally(data[0]);
  switch (data[0]) {
  case 'F':
    return harmless(data);
  case 'T':
    return guarded(data);
  case 'I':
    return impossible(data);
  case 'U':
    return overlooked(data);
    DECOYS('a') DECOYS('e') DECOYS('i') DECOYS('m') DECOYS('q')
  }
}
