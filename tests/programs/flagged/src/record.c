// Faults that static analysers find. Its header is in another folder.
#include "record.h"

#include <stdlib.h>
#include <string.h>

char name[NAME_SIZE];

void rename_record(const char *text) {
  strcpy(name, text); // flagged: flawfinder semgrep
}

int first_byte(int is_missing) {
  char *bytes = name;
  if (is_missing)
    bytes = NULL;
  return *bytes; // flagged: clang cppcheck
}

int last_count(void) {
  int *count = calloc(1, sizeof *count);
  if (!count)
    return 0;
  free(count);
  return *count; // flagged: clang semgrep
}
