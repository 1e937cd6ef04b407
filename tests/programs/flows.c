// Ten ways from the input to an index, and two indices that have nothing to do
// with it.
#include <arpa/inet.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline))

char table[64];
volatile int sink;

APART void swapped(void) {
  uint32_t word;
  if (read(0, &word, sizeof word) > 0)
    sink = table[ntohl(word)]; // flow: byte swap
}

APART void limited(void) {
  const unsigned given = getchar();
  sink = table[given < 99 ? given : 99]; // flow: minimum
}

APART void measured(void) {
  char line[100];
  if (fgets(line, sizeof line, stdin))
    sink = table[strlen(line)]; // flow: strlen
}

APART void parsed(void) {
  char line[100];
  if (fgets(line, sizeof line, stdin))
    sink = table[atoi(line)]; // flow: atoi
}

struct pair {
  long tag, value;
};

APART struct pair read_pair(void) { return (struct pair){1, getchar()}; }

APART void returned(void) {
  sink = table[read_pair().value]; // flow: struct return
}

volatile size_t copied_length = 12;

APART void copied(void) {
  unsigned char raw[32], copy[32];
  if (fread(raw, 1, sizeof raw, stdin) == 0)
    return;
  memcpy(copy, raw, copied_length);
  sink = table[copy[5]]; // flow: memcpy
}

APART static void first_handler(short index) {
  sink = table[index]; // flow: call through a table
}
APART static void second_handler(short index) { sink = index; }
void (*handlers[])(short) = {first_handler, second_handler};
volatile int chosen;

APART void dispatched(void) { handlers[chosen](getchar()); }

struct header {
  int fixed, given;
};

APART void fill_header(struct header *header) {
  header->fixed = chosen;
  header->given = getchar();
}

APART void use_header(const struct header *header) {
  sink = table[header->given]; // flow: field on the heap
  sink = table[header->fixed]; // unrelated: other field
}

APART void through_field(void) {
  struct header *header = malloc(sizeof *header);
  fill_header(header);
  use_header(header);
  free(header);
}

int remembered;

APART void remember(void) { remembered = getchar() * 2 + 1; }

APART void recall(void) {
  sink = table[remembered]; // flow: global
}

struct reader {
  const unsigned char *cursor;
};

APART int next_byte(struct reader *reader) { return *reader->cursor++; }

APART void through_cursor(void) {
  unsigned char *bytes = malloc(16);
  struct reader reader = {bytes};
  if (read(0, bytes, 16) > 0 && next_byte(&reader))
    sink = table[next_byte(&reader)]; // flow: copied pointer
  free(bytes);
}

volatile int counter;

APART void unrelated(void) {
  sink = table[counter]; // unrelated: counter
}

int main(void) {
  swapped();
  limited();
  measured();
  parsed();
  returned();
  copied();
  dispatched();
  through_field();
  remember();
  recall();
  through_cursor();
  unrelated();
  return 0;
}
