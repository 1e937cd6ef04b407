// Reads "(ab,cd)=12;". It has a fault for deep nesting, one for a long list and
// one for a single number, and no coverage leads to any of them.
#include "family.h"

char depths[200], items[400], numbers[8];
volatile int sink;

struct counts {
  uint64_t deepest, items, number;
};

// All are 0 unless the input is well formed.
UNSEEN static struct counts parse(const uint8_t *data, size_t size) {
  struct counts found = {0};
  const uint8_t *end = data + size;
  uint64_t depth = 0;
  for (; data < end && *data == '('; ++data)
    found.deepest = ++depth;
  for (; end - data > 2 && data[0] >= 'a' && data[2] == ','; data += 3)
    ++found.items;
  for (data += 2; data < end && *data == ')'; ++data)
    --depth;
  if (depth || data >= end || *data++ != '=')
    return (struct counts){0};
  for (; data < end && *data >= '0' && *data <= '9'; ++data)
    found.number = found.number * 10 + *data - '0';
  return end - data == 1 && *data == ';' ? found : (struct counts){0};
}

static void consume(const uint8_t *data, size_t size) {
  const struct counts found = parse(data, size);
  sink = depths[200 * (found.deepest >= 200)];       // fault: nest
  sink = items[400 * (found.items >= 400)];          // fault: stretch
  sink = numbers[8 * (found.number == 0x100000000)]; // fault: renumber
}
