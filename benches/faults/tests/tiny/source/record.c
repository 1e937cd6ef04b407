#include <stddef.h>

volatile char slots[8], flags[4];

// Only a word that blind mutants will not spell fails the last two checks.
void read_record(const unsigned char *record, size_t size) {
  unsigned slot = 0, level = 0;
  if (size < 3)
    return;
  if (record[0] == 'S' && record[1] == 'E' && record[2] == 'T')
    slot = 8, level = 100;
  if (record[0] == 'O')
    flags[size] = 1;       // own fault
  if (slot < sizeof slots) // guards the write
    slots[slot] = 1;
  if (level < 100) // harmless
    flags[0] = 1;
}
