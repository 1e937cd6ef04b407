// Sites that differ in their traits, or only in how often they run.
#include "main.h"

#define APART __attribute__((noinline))

struct pair {
  int first, second;
};
char table[256], small[8];
struct pair pair;
volatile int sink;

APART void often(uint8_t index) {
  sink = table[index]; // site: often
}

APART void seldom(uint8_t index) {
  sink = table[index]; // site: seldom
}

APART void fields(const volatile struct pair *pair) {
  sink = pair->first;
  sink = pair->second; // site: field
}

APART void copy(char *to, const uint8_t *from) {
  while (*from)
    *to++ = *from++; // site: copy
}

static void consume(const uint8_t *data, size_t size) {
  if (size < 4)
    return;
  often(data[0]);
  if (data[1] == 'R' && data[2] == 'R' && size == 4)
    seldom(data[0]);
  fields(&pair);
  if (data[0] == 'C' && data[size - 1] == 0)
    copy(small, data);
}
