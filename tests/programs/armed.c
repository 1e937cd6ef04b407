// Has a fault only while a file named "armed" is in its folder.
#include "main.h"

#define APART __attribute__((noinline))

char table[256], small[8];
volatile int sink;

APART static void faulty(uint8_t index) {
  sink = table[index]; // site: sibling
  if (access("armed", F_OK) == 0)
    sink = small[index]; // fault: global-buffer-overflow
}

APART static void sound(uint8_t index) {
  sink = table[index]; // site: stranger
}

APART void unused(uint8_t index) {
  sink = table[index]; // site: unreached
}

static void consume(const uint8_t *data, size_t size) {
  if (size < 2)
    return;
  faulty(data[0] % 16);
  sound(data[1]);
  if (sink == 12345)
    unused(data[1]);
}
