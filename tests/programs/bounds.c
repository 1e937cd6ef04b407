// Each check is off by one, at a bound that no coverage leads to and no blind
// edit is likely to hit. The first byte of an input chooses among them.
#include "family.h"

#include <string.h>

enum { SUM = 350003, SCALED = 654321, ITEMS = 2777, MIDDLE = 77777 };
enum { COPY = 41017, TEXT = 3331, RECORD = 5003, LOCK = 24, SAFE = 4096 };

char scaled[SCALED], source[COPY + 1], tumblers[LOCK], pair[2];
volatile char sink;
static char *heap;

// Nor does a refusal show as coverage.
UNSEEN static long up_to(long most, long value) {
  return value <= most ? value : 0;
}

UNSEEN static long word(const uint8_t *data, size_t size, size_t at) {
  int32_t value = 0;
  for (size_t byte = 4; byte-- > 0 && at + 4 <= size;)
    value = (uint32_t)value << 8 | data[at + byte];
  return value;
}

UNSEEN static long sum_of_fields(const uint8_t *data, size_t size) {
  long sum = 0;
  for (size_t at = 1; at < 13 && size >= 13; at += 2)
    sum += data[at] << 8 | data[at + 1];
  return sum;
}

UNSEEN static long trailer(const uint8_t *data, size_t size) {
  const long rest = __builtin_bswap32(word(data, size, 5));
  return word(data, size, 1) == (long)size && rest + 9 == (long)size ? 1234 : 0;
}

UNSEEN static long decimal(const uint8_t *data, size_t size) {
  long value = 0;
  for (size_t at = 1; at < size && at < 12 && data[at] - 48u < 10; ++at)
    value = 10 * value + data[at] - '0';
  return value;
}

UNSEEN static long items(const uint8_t *data, size_t size) {
  long count = 0;
  for (size_t at = 1; at + 2 <= size && data[at] == 'a' && data[at + 1] == ',';
       at += 2)
    ++count;
  return count;
}

// 0 unless its length is right.
UNSEEN static long record(const uint8_t *data, size_t size) {
  return size > 3 && (data[1] << 8 | data[2]) == size - 3 ? size - 3 : 0;
}

UNSEEN static const char *text(const uint8_t *data, size_t size) {
  static char copy[TEXT + 1];
  size_t length = 0;
  for (; length + 1 < size && data[length + 1] == 't'; ++length)
    if (length == TEXT)
      return "";
    else
      copy[length] = 't';
  copy[length] = 0;
  return copy;
}

UNSEEN static long open_tumblers(const uint8_t *data, size_t size) {
  long open = 0;
  for (size_t at = 1; at <= LOCK && at < size; ++at)
    open += data[at] % 5 == at * at % 5;
  return open;
}

// Whether the 200 bytes after the second are the digits over and over.
UNSEEN static int is_signed(const uint8_t *data, size_t size) {
  size_t at = 2;
  while (at < size && data[at] == '0' + (at - 2) % 10)
    ++at;
  return at >= 202;
}

static void consume(const uint8_t *data, size_t size) {
  char stack[ITEMS];
  char *volatile on_stack = stack;
  const int kind = size > 1 ? data[0] : 0;
  heap = malloc(kind == 'S'   ? SUM
                : kind == 'U' ? 2 * MIDDLE
                : kind == 'M' ? COPY
                : kind == 'T' ? TEXT
                : kind == 'L' ? RECORD
                              : SAFE);
  long at;
  switch (kind) {
  case 'S':
    heap[up_to(SUM, sum_of_fields(data, size))] = 1; // solved: a sum
    break;
  case 'D':
    at = up_to(SCALED, decimal(data, size) * 7 / 100);
    scaled[at] = 1; // solved: a scaled decimal
    break;
  case 'C':
    on_stack[up_to(ITEMS, items(data, size))] = 1; // solved: a count
    break;
  case 'U':
    at = up_to(MIDDLE + 1, -word(data, size, 1));
    heap[at > -MIDDLE ? MIDDLE - at : MIDDLE] = 1; // solved: an underflow
    break;
  case 'T':
    strcpy(heap, text(data, size)); // solved: a string
    break;
  case 'L':
    heap[up_to(RECORD, record(data, size))] = 1; // solved: a counted length
    break;
  case 'M':
    at = up_to(COPY + 1, (uint32_t)word(data, size, 3000));
    memcpy(heap, source, at); // copied: a length in the input
    break;
  case 'E':
    heap = realloc(heap, size);
    sink = heap[trailer(data, size)]; // cut: with two lengths that must agree
    break;
  case 'K':
    tumblers[open_tumblers(data, size)] = 1; // kept: many small steps
    break;
  case 'R':
    at = 2 * is_signed(data, size);
    if (size == 202)
      sink = pair[at]; // spread: the seed's own
    else
      pair[at] = 1; // spread: its relative
    break;
  case 'N':
    heap[up_to(SAFE - 4, (uint32_t)word(data, size, 1))] = 1; // site: safe
  }
  free(heap);
}
