// Code of the kinds that findings land on.
#include "main.h"

#define APART __attribute__((noinline))

char table[256]; // site: global
volatile int sink;

static inline __attribute__((always_inline)) int inlined(int index) {
  return table[index + 1]; // site: inlined
}

APART void pair(const uint8_t *data) {
  const uint8_t index = data[0];
  sink = table[index];                // site: first
  sink = *(volatile char *)&table[1]; // site: second
  if (sink == 77)
    sink = ((volatile char *)table)[index]; // site: relative
}

APART void stranger(const uint8_t *data) {
  int unused;            // site: declaration
  sink = table[data[1]]; // site: stranger
}

APART void counting(void) {
  if (sink > 3)
    sink = sink * 3; // site: bare
}

void uncalled(const uint8_t *data) {
  sink = table[data[2]]; // site: uncalled
}

static void consume(const uint8_t *data, size_t size) {
  pair(data);
  stranger(data);
  sink = size;
  counting();
  sink = inlined(data[0] / 2);
}
