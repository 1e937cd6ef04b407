// The seed of Rs leads to a risky copy, and twelve others to plain fields. None
// has a fault.
#include "family.h"

#define APART __attribute__((noinline)) static

struct {
  int fields[12];
} record, *volatile at = &record;
char text[512];

APART void copy(const uint8_t *data, size_t size) {
  char *to = text;
  for (const uint8_t *from = data; from < data + ((size - 1) & 255); ++from)
    *(volatile char *)to++ = *from; // site: copy
}

#define FIELD(number)                                                          \
  case 'a' + number:                                                           \
    at->fields[number] = number;                                               \
    __asm__ volatile("# " #number ::: "memory");                               \
    break;
#define FIELDS(first) FIELD(first) FIELD(first + 1) FIELD(first + 2)

static void consume(const uint8_t *data, size_t size) {
  switch (size < 64 ? 0 : family_of(data, size)) {
  FIELDS(0) FIELDS(3) FIELDS(6) FIELDS(9) case 'R':
    copy(data, size);
    break;
  case 'P':
    at->fields[0] = -1; // site: plain
  }
}
