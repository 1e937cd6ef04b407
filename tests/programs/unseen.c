// AFL++ is built to see nothing of hidden, so it queues no input for that.
#include "main.h"

char table[256];
volatile int sink;

__attribute__((noinline)) void hidden(const uint8_t *data) {
  if (data[0] & 0x80)
    sink = ((volatile char *)table)[data[1]]; // site: hidden
}

static void consume(const uint8_t *data, size_t size) {
  if (size >= 2)
    hidden(data);
}
