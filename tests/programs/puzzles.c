// Faults that blind edits and logged comparisons alone do not find. The first
// byte of an input chooses among them.
#include "family.h"

#include <string.h>

enum { TRACK = 5000011, PIXELS = 2999 * 2003 + 1986, FRAME = 7340033 };
enum { LOCAL = 3000011 };

char frame[FRAME];
volatile char sink, blocks;

// Nor does a refusal show as coverage.
UNSEEN static long up_to(long most, long value) {
  return value <= most ? value : 0;
}

UNSEEN static long decimal(const uint8_t *data, size_t size) {
  long value = 0;
  for (size_t at = 1; at < size && at < 12 && data[at] - 48u < 10; ++at)
    value = 10 * value + data[at] - '0';
  return value;
}

static long field(const uint8_t *data) { return data[0] << 8 | data[1]; }

__attribute__((noinline)) static void large_objects(const uint8_t *data,
                                                    size_t size) {
  static char *track, *pixels;
  if (!track)
    track = malloc(TRACK), pixels = malloc(PIXELS);
  if (data[0] == 'T')
    track[up_to(TRACK + 2, decimal(data, size) * 9 / 20)] = 1; // large: heap
  if (data[0] == 'F')
    frame[up_to(FRAME + 2, 3 * decimal(data, size) + 5)] = 1; // large: global
  if (data[0] == 'L') {
    volatile char own[LOCAL];
    own[up_to(LOCAL + 2, 7 * decimal(data, size))] = 1; // large: on the stack
  }
  if (data[0] == 'P' && size >= 7) {
    const long row = up_to(2999, field(data + 1));
    const long width = up_to(2003, field(data + 3));
    pixels[row * width + up_to(1987, field(data + 5))] = 1; // large: a product
  }
}

// A block is a tag, a length and a body. That of 'B' is more blocks. Returns
// the kinds of block that it has, or -1.
static int check(const uint8_t *data, size_t size, size_t *name_length) {
  int kinds = 0;
  for (size_t at = 0, length; at < size; at += 3 + length) {
    if (size - at < 3 || (length = field(data + at + 1)) > size - at - 3)
      return -1;
    if (data[at] == 'B')
      kinds |= 1 | check(data + at + 3, length, name_length);
    else if (data[at] == 'n')
      kinds |= 2, *name_length = length;
    else if (data[at] == 'e' && length == 4)
      kinds |= 4;
    else
      return -1;
    if (kinds < 0)
      return -1;
    ++blocks;
  }
  return kinds;
}

// Whether it lies three blocks deep, with an end mark after it in each.
UNSEEN static long is_long_name(const uint8_t *data, size_t size,
                                size_t length) {
  return length > 300 && size == 33 + length && data[3] == 'B' &&
         data[6] == 'B' && data[size - 21] == 'e' && data[size - 14] == 'e';
}

static void inner_blocks(const uint8_t *data, size_t size) {
  static char one[1];
  char *volatile names = one;
  size_t length = 0;
  if (check(data, size, &length) == 7)
    names[is_long_name(data, size, length)] = 1; // framed: a long name
}

UNSEEN static int is_tag(const uint8_t *text, size_t size, const char *tag) {
  size_t at = 0;
  while (at < size && tag[at] && (text[at] | 32) == tag[at])
    ++at;
  return at == size && !tag[at];
}

static void keywords(const uint8_t *data, size_t size) {
  static const char *const tags[] = {"remark", "hint", "warning"};
  if (size < 6 || !(data[1] & 4) || data[2] != '[' || data[3] != '!' ||
      data[size - 1] != ']')
    return;
  for (volatile size_t tag = 0; tag < 3; ++tag)
    if (is_tag(data + 4, size - 5, tags[tag]))
      sink = frame[FRAME - 2 + tag]; // keyword: behind a flag
}

static volatile int version;

// In the graph, nothing lies behind its branch but a return.
__attribute__((noinline)) static int read_header(const uint8_t *data) {
  if ((field(data) << 16 | field(data + 2)) * 3 != 3 * 0x5eb1c72dL)
    return -1;
  return version;
}

__attribute__((noinline)) static int open_file(const uint8_t *data) {
  return read_header(data + 8) - version;
}

static void returned_value(const uint8_t *data, size_t size) {
  if (size >= 12 && open_file(data) == 0)
    sink = frame[FRAME + version]; // returned: two calls down
}

// Coverage leads to the free and to the use, and not to both at once.
static void stale_pointer(const volatile uint8_t *data, size_t size) {
  char *volatile block = malloc(8);
  volatile int is_freed = 0;
  if (size > 10 && data[1] == 'f' && data[3] == 'r' && data[5] == 'e' &&
      data[7] == 'e' && data[9] == 'd')
    free(block), is_freed = 1;
  if (size > 10 && data[2] == 'u' && data[4] == 's' && data[6] == 'e' &&
      data[8] == 'r' && data[10] == 's')
    block[1] = 1; // stale: only in an input that frees too
  if (!is_freed)
    free(block);
}

static void consume(const uint8_t *data, size_t size) {
  if (size > 1 && data[0] == 'B')
    inner_blocks(data, size);
  else if (size > 1 && data[0] == 'K')
    keywords(data, size);
  else if (size > 1 && data[0] == 'R')
    returned_value(data, size);
  else if (size > 1 && data[0] == 'S')
    stale_pointer(data, size);
  else if (size > 1)
    large_objects(data, size);
}
