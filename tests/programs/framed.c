// A length-prefixed format, in which FrameShift finds a length field far into
// a long input. Short inputs reach sites too, and are their fastest seeds.
#include "main.h"

enum { FIELD = 3900 };

char table[256];
volatile int sink;

#define STEP(number)                                                           \
  if (trailer[number] == 'a' + number)                                         \
    sink = sink * number;
#define STEPS(number) STEP(number) STEP(number + 1) STEP(number + 2)

__attribute__((noinline)) static void read_trailer(const uint8_t *trailer) {
  STEPS(0) STEPS(3) STEPS(6) STEPS(9) STEPS(12) STEPS(15) STEPS(18)
}

__attribute__((noinline)) void never_reached(const uint8_t *data) {
  sink = table[data[5]];
}

static void consume(const uint8_t *data, size_t size) {
  if (size < 8)
    return;
  sink = table[data[0]] + table[data[1]] + table[data[2]] + table[data[3]];
  if (size == 8 && sink == 12345)
    never_reached(data);
  if (size < FIELD + 1)
    return;
  const size_t trailer = FIELD + 1 + data[FIELD];
  if (trailer + 21 <= size && data[trailer] == 'a' && data[trailer + 1] == 'b')
    read_trailer(data + trailer);
}
