// One fault of each kind, chosen by the first byte. Each comment "fault: KIND"
// marks the line that must be named.
#include "main.h"

#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline)) static

char table[16];
// Through these, the optimiser cannot know a value or drop an access.
char *volatile pointer;
volatile size_t beyond = 16;
volatile int sink;

APART void heap_overflow(void) {
  pointer = malloc(16);
  pointer[beyond] = 1; // fault: heap-buffer-overflow
}

APART void stack_overflow(void) {
  char local[16] = {0};
  pointer = local;
  sink = local[beyond]; // fault: stack-buffer-overflow
}

APART void global_overflow(void) {
  table[beyond] = 1; // fault: global-buffer-overflow
}

APART void use_after_free(void) {
  pointer = malloc(16);
  free(pointer);
  sink = pointer[1]; // fault: heap-use-after-free
}

APART void double_free(void) {
  pointer = malloc(16);
  free(pointer);
  free(pointer); // fault: double-free
}

APART void null_access(void) {
  pointer = table;
  sink = pointer[0];
  pointer = NULL;
  sink = pointer[1]; // fault: SEGV
}

// The check itself faults here, as this address has no shadow.
APART void wild_access(void) {
  pointer = (char *)0x4141414141414141;
  *pointer = 1; // fault: SEGV
}

APART void copy_overflow(void) {
  pointer = malloc(8);
  memcpy(pointer, table, beyond); // fault: heap-buffer-overflow
}

APART void string_overflow(void) {
  static const char *volatile text = "more than eight bytes";
  pointer = malloc(8);
  strcpy(pointer, text); // fault: heap-buffer-overflow
}

APART void null_string(void) {
  pointer = (char *)8;
  sink = strlen(pointer); // fault: SEGV
}

// The last two belong to no site.
APART void give_up(void) {
  pointer = table;
  sink = pointer[0];
  abort();
}

APART void recurse(char *outer) {
  char frame[256];
  frame[0] = outer[0];
  pointer = frame;
  if (beyond)
    recurse(pointer);
  sink = frame[0];
}

APART void exhaust_stack(void) { recurse(table); }

static void consume(const uint8_t *data, size_t size) {
  static void (*const faults[])(void) = {
      heap_overflow, stack_overflow,  global_overflow, use_after_free,
      double_free,   null_access,     wild_access,     copy_overflow,
      null_string,   string_overflow, give_up,         exhaust_stack,
  };
  // The driver of AFL++ 4.04c first passes a word of its own, which starts so.
  if (size > 0 && data[0] != '#' &&
      data[0] % 32 < sizeof faults / sizeof *faults)
    faults[data[0] % 32]();
}
