// A recursive parser with one overflow, and no limit on its depth.
#include "main.h"

#define APART __attribute__((noinline)) static

static volatile char table[8];
static void value(const uint8_t *at, const uint8_t *end);

APART void list(const uint8_t *at, const uint8_t *end) {
  value(at + 1, end);
  table[0]++;
}

APART void map(const uint8_t *at, const uint8_t *end) {
  value(at + 1, end);
  table[1]++;
}

APART void value(const uint8_t *at, const uint8_t *end) {
  if (at >= end)
    return;
  if (*at == '[')
    list(at, end);
  else if (*at == '{')
    map(at, end);
  else
    table[8 * (*at == 'h')] = 1; // fault: global-buffer-overflow
  table[2]++;
}

APART void other_caller(const uint8_t *at, const uint8_t *end) {
  value(at + 1, end);
  table[3]++;
}

static void consume(const uint8_t *data, size_t size) {
  if (size > 0 && data[0] == '!')
    other_caller(data, data + size);
  else
    value(data, data + size);
}
