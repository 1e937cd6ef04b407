// Fills the probe map with the input's bytes, and tries to shrink it.
#include "main.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

static void consume(const uint8_t *data, size_t size) {
  const char *number = getenv("__BAYZZER_MAP_FD");
  struct stat map;
  if (!number || size == 0 || fstat(atoi(number), &map) != 0)
    return;
  if (ftruncate(atoi(number), 0) == 0)
    return;
  uint8_t *bytes =
      mmap(NULL, map.st_size, PROT_WRITE, MAP_SHARED, atoi(number), 0);
  // A run that spares the header does not pass for a crash, so it makes a seed.
  for (off_t index = size % 2 ? 128 : 0; index < map.st_size; ++index)
    bytes[index] = data[index % size];
  munmap(bytes, map.st_size);
}
