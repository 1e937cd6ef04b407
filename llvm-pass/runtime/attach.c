// Points each unit's probes at the map that the plugin shares.
#include "runtime.h"

#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

// Its section tells the analysis that this binary has the run-time.
static const volatile uint64_t format
    __attribute__((used, section(BAYZZER_RUNTIME_SECTION))) = BAYZZER_FORMAT;

// The worker takes the code from here on for ours, and not the program's.
BAYZZER_INTERNAL void __bayzzer_runtimes_code(void) {}

static struct bayzzer_map *map;
static uint64_t map_size;

// An earlier run of the target may have written anything to the map.
static bool fits(uint64_t offset, uint64_t count, uint64_t element_size) {
  return offset <= map_size && count <= (map_size - offset) / element_size;
}

static void attach(void) {
  const char *number = getenv(BAYZZER_MAP_VARIABLE);
  struct stat file;
  if (!number || fstat(atoi(number), &file) != 0 ||
      file.st_size < (off_t)sizeof *map)
    return;
  struct bayzzer_map *shared = mmap(NULL, file.st_size, PROT_READ | PROT_WRITE,
                                    MAP_SHARED, atoi(number), 0);
  if (shared == MAP_FAILED)
    return;
  if (shared->magic != BAYZZER_MAP_MAGIC || shared->format != format) {
    munmap(shared, file.st_size);
    return;
  }
  map = shared;
  map_size = file.st_size;
  __bayzzer_watch_crashes(map);
  if (map_size <= BAYZZER_GAUGE_SPACE || map_size % BAYZZER_LARGEST_PAGE != 0)
    return;
  struct bayzzer_gauges *gauges =
      (void *)((char *)map + map_size - BAYZZER_GAUGE_SPACE);
  if (gauges->magic == BAYZZER_GAUGE_MAGIC) {
    __bayzzer_use_gauges(gauges);
    __bayzzer_use_log(&gauges->log, map);
  }
}

// A library's constructors run before the program's, so the first unit to
// arrive attaches the map.
static void attach_once(void) {
  static bool tried;
  if (!tried) {
    tried = true;
    attach();
  }
}

static int compare_units(const void *unit, const void *slot) {
  const uint64_t wanted = *(const uint64_t *)unit;
  const uint64_t found = ((const struct bayzzer_slot *)slot)->unit;
  return (wanted > found) - (wanted < found);
}

static const struct bayzzer_slot *find_slot(uint64_t unit) {
  if (!fits(map->slots_offset, map->slot_count, sizeof(struct bayzzer_slot)))
    return NULL;
  return bsearch(&unit, (char *)map + map->slots_offset, map->slot_count,
                 sizeof(struct bayzzer_slot), compare_units);
}

void __bayzzer_load(struct bayzzer_unit *unit) {
  attach_once();
  if (!map || unit->format != format)
    return;
  __bayzzer_add_unit(unit);
  // A unit that the plugin does not know keeps its private memory.
  const struct bayzzer_slot *slot = find_slot(unit->record->unit);
  if (!slot || slot->probe_count != unit->probe_count ||
      !fits(slot->hits_offset, unit->probe_count, 1) ||
      !fits(slot->switches_offset, unit->branch_count, 1) ||
      !fits(slot->comparisons_offset, unit->branch_count,
            sizeof *unit->comparisons))
    return;
  unit->hits = (uint8_t *)map + slot->hits_offset;
  unit->comparisons = (void *)((char *)map + slot->comparisons_offset);
  unit->switches = (uint8_t *)map + slot->switches_offset;
}

bool __bayzzer_take_hit(uint64_t offset) {
  return offset && fits(offset, 1, 1) &&
         __atomic_exchange_n((uint8_t *)map + offset, 0, __ATOMIC_RELAXED);
}

void __bayzzer_load_gauges(uint8_t *switches) {
  attach_once();
  __bayzzer_share_switches(switches);
}

void __bayzzer_unload(struct bayzzer_unit *unit) {
  if (map && unit->format == format)
    __bayzzer_drop_unit(unit);
}
