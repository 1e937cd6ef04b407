// Claims a crash at a real site in the probe map, and then returns, exits with
// an error, or aborts.
#include "../../llvm-pass/layout.h"
#include "main.h"

#include <stdlib.h>
#include <sys/mman.h>

static void consume(const uint8_t *data, size_t size) {
  const char *number = getenv(BAYZZER_MAP_VARIABLE);
  if (!number || size < 2)
    return;
  struct bayzzer_map *map =
      mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, atoi(number), 0);
  map->crash_unit = ((struct bayzzer_slot *)(map + 1))->unit;
  map->crash_access = data[0] % 16;
  map->outcome = BAYZZER_CRASH_AT_SITE;
  munmap(map, 4096);
  if (data[1] % 4 == 1)
    exit(1);
  if (data[1] % 4 == 2)
    abort();
}
