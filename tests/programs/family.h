// Counts, in the file $TALLY, how many executions descend from each seed. A
// seed is one letter repeated, which its mutants keep as their commonest.
#include "main.h"

#include <stdlib.h>
#include <sys/mman.h>

// Neither sites nor coverage.
#define UNSEEN                                                                 \
  __attribute__((noinline, no_sanitize("address"),                             \
                 disable_sanitizer_instrumentation))

UNSEEN static void tally(uint8_t kind) {
  static uint64_t *counts;
  static const char name[] = "TALLY";
  if (!counts && getenv(name))
    counts = mmap(NULL, 256 * sizeof *counts, PROT_READ | PROT_WRITE,
                  MAP_SHARED, open(getenv(name), O_RDWR), 0);
  if (counts)
    ++counts[kind];
}

UNSEEN static int family_of(const uint8_t *data, size_t size) {
  // A majority vote, without the arrays that would make sites.
  int family = 0, lead = 0;
  for (size_t index = 0; index < size; ++index) {
    family = lead == 0 ? data[index] : family;
    lead += data[index] == family ? 1 : -1;
  }
  // As slow as a real parser, so that no finding fades within two rounds.
  for (volatile int round = 0; round < 30000; ++round)
    ;
  tally(family);
  return family;
}
