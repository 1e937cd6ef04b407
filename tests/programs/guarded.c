// Compares its input with a word of its own, and with tokens from the
// environment. Its fault needs the word, and the variable LISTED.
#include "main.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char table[8];
volatile int sink;

static void consume(const uint8_t *data, size_t size) {
  char given[64] = {0}, header[64];
  const char *inherited = getenv("INHERITED"), *listed = getenv("LISTED");
  memcpy(given, data, size < sizeof given ? size : sizeof given - 1);
  if (inherited && !strcmp(given, inherited))
    sink = 1;
  snprintf(header, sizeof header, "Bearer %s", listed ? listed : "");
  if (!strcmp(given, header))
    sink = 2;
  if (listed && !strcmp(given, "the program's own word"))
    sink = table[8 + size % 2]; // fault: global-buffer-overflow
}
