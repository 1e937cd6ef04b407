// The optimiser makes one store of the two in put.
#include "main.h"

#include <stdlib.h>

volatile char sink;

__attribute__((noinline)) void put(char *left, char *right, const uint8_t *data,
                                   size_t size) {
  if (size & 1)
    left[data[0] & 31] = 1; // site: left
  else
    right[data[1] & 31] = 2; // site: right
}

static void consume(const uint8_t *data, size_t size) {
  if (size < 2)
    return;
  char *left = malloc(16), *right = malloc(16);
  put(left, right, data, size);
  sink = left[1] + right[1];
  free(left);
  free(right);
}
