// A fault behind a word that only a dictionary or cmplog will find.
#include "main.h"

#include <string.h>

char table[8];
volatile int sink;

static void consume(const uint8_t *data, size_t size) {
  uint64_t word;
  if (size < sizeof word)
    return;
  memcpy(&word, data, sizeof word);
  if (word == 0x454d415345534f21) // "!OSESAME"
    sink = table[8 + size % 2];   // fault: global-buffer-overflow
}
