// Built twice: as a linked library, and as one that is opened at run time.
#include <stddef.h>

static char table[8];
char *volatile published;

char LOOK_UP(size_t index) {
  published = table;
  return table[index]; // fault: global-buffer-overflow
}
