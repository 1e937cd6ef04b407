// Only the seed of Ts leads to any site.
#include "family.h"

#define NO_SITES __attribute__((noinline, no_sanitize("address")))

char table[256];
volatile int sink;

__attribute__((noinline)) static void with_sites(const uint8_t *data) {
  sink = table[data[0]] + table[data[1]] + table[data[2]] + table[data[3]];
  sink = table[data[4]] + table[data[5]] + table[data[6]] + table[data[7]];
}

#define DECOY(letter)                                                          \
  case letter:                                                                 \
    for (int count = sink & 1; count < 2; ++count)                             \
      sink = sink * letter;                                                    \
    break;
#define DECOYS(letter)                                                         \
  DECOY(letter) DECOY(letter + 1) DECOY(letter + 2) DECOY(letter + 3)

NO_SITES static void consume(const uint8_t *data, size_t size) {
  switch (family_of(data, size)) {
  DECOYS('a') DECOYS('e') DECOYS('i') DECOYS('m') DECOYS('q') case 'T':
    // Long, so that the fastest seed through the sites keeps its letter.
    if (size >= 256)
      with_sites(data);
  }
}
