// Lines behind conditions that blind mutants do not meet. The first byte
// chooses one.
#include "main.h"

#include <stdlib.h>
#include <string.h>

static volatile char slots[8];
static volatile size_t past = sizeof slots, inside;

#define READ(type, at)                                                         \
  ({                                                                           \
    type value;                                                                \
    memcpy(&value, at, sizeof value);                                          \
    value;                                                                     \
  })
#define APART __attribute__((noinline)) static

APART void wide(const uint8_t *data) {
  if (__builtin_bswap64(READ(uint64_t, data + 9)) == 0x0123456789abcdef)
    slots[past] = 1; // turned: a wide number, the highest byte first
}

APART void computed(const uint8_t *data) {
  if (READ(uint32_t, data + 3) * 7ull + data[20] == 14000000013)
    slots[past] = 2; // turned: a sum
}

APART void hashed(const uint8_t *data) {
  static volatile uint32_t factor = 2654435761, mask = 0x5a5a1234;
  if ((READ(uint32_t, data + 30) ^ mask) * factor == 0xfeedbeef)
    slots[past] = 3; // turned: a product that wraps round
}

APART void chosen(const uint8_t *data) {
  switch (READ(uint32_t, data + 12)) {
  case 0x11223344:
    slots[inside] = 4;
    break;
  case 0x7a6b5c4d:
    slots[past] = 5; // turned: a case
    __asm__ volatile("# so that the stores are not merged" ::: "memory");
    break;
  case 0x99887766:
    slots[inside + 1] = 6;
  }
}

APART void both(const uint8_t *data) {
  const int32_t low = READ(int32_t, data + 4), high = READ(int32_t, data + 24);
  if ((low < -70000000) & (low > -70000005) & (high == 123456789))
    slots[past] = 7; // turned: a narrow range, and another number
}

APART void written(const uint8_t *data) {
  char text[16] = {0};
  memcpy(text, data + 1, sizeof text - 1);
  if (atoi(text) == 918273645)
    slots[past] = 8; // turned: a decimal number
}

APART void shifted(const uint8_t *data) {
  uint8_t copy[12];
  for (size_t at = 0; at < sizeof copy; at++)
    copy[at] = data[16 + at] + 3;
  if (memcmp(copy, "open sesame!", sizeof copy) == 0)
    slots[past] = 9; // turned: bytes that are changed before they are compared
}

APART size_t look_up(const uint8_t *data) {
  static const char *volatile names[] = {"plain", "translate", "interpolate"};
  char word[16] = {0};
  memcpy(word, data + 1, sizeof word - 1);
  size_t found = 0;
#pragma clang loop unroll(disable)
  for (size_t at = 0; at < 3; at++)
    if (strcmp(word, names[at]) == 0)
      found += ++slots[inside] * 0 + at;
  return found;
}

APART void keyword(const uint8_t *data) {
  slots[look_up(data) * 4] = 10; // turned: the last keyword of a table
}

APART void never(const uint8_t *data) {
  static volatile int most = 1000;
  slots[data[2] % 5] = 11; // site: safe
  if (most < data[1])      // site: barrier
    slots[past] = 12;      // site: never
}

static void consume(const uint8_t *data, size_t size) {
  static void (*const parts[])(const uint8_t *) = {
      wide, computed, hashed, chosen, both, written, shifted, keyword, never};
  if (size >= 40 && data[0] < sizeof parts / sizeof *parts)
    parts[data[0]](data);
}
