// Runs at each access whose gauge the plugin has switched on, and keeps the
// least room that it has left to each end of its object.
#define _GNU_SOURCE
#include "runtime.h"

#include <sys/mman.h>
#include <unistd.h>

enum { PLACES = 4 * BAYZZER_MOST_READINGS };

static struct bayzzer_gauges *gauges;
static bool has_shadow;

// Where a gauge's reading was last. It needs no clearing between runs, since
// the reading says whose it is. The worker would put back an array.
static uint16_t *places;

void __bayzzer_use_gauges(struct bayzzer_gauges *shared) {
  places = __bayzzer_map(PLACES * sizeof *places, false);
  gauges = shared;
  has_shadow = __bayzzer_find_shadow();
}

struct bayzzer_gauges *__bayzzer_gauges(void) { return gauges; }

void __bayzzer_share_switches(uint8_t *switches) {
  if (!gauges || (uintptr_t)switches % getpagesize() != 0)
    return;
  // With no old size, this maps the same pages a second time.
  if (mremap(gauges->switches, 0, sizeof gauges->switches,
             MREMAP_MAYMOVE | MREMAP_FIXED, switches) != MAP_FAILED)
    gauges->is_in_use = 1;
  else // it may have taken the old pages away
    mmap(switches, sizeof gauges->switches, PROT_READ | PROT_WRITE,
         MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

// Null if there is no room for another.
static struct bayzzer_reading *reading_of(uint64_t unit, uint32_t operand) {
  uint16_t *place = &places[(unit + operand) % PLACES];
  const uint64_t count = gauges->count;
  struct bayzzer_reading *reading =
      &gauges->readings[*place % BAYZZER_MOST_READINGS];
  if (*place < count && reading->unit == unit && reading->operand == operand)
    return reading;
  if (count >= BAYZZER_MOST_READINGS)
    return NULL;
  *place = count;
  gauges->count = count + 1;
  reading = &gauges->readings[count];
  reading->unit = unit;
  reading->operand = operand;
  reading->work = 0;
  reading->to_end.room = reading->to_start.room = BAYZZER_UNKNOWN_ROOM;
  return reading;
}

static void keep_least(struct bayzzer_headroom *least, uint64_t room,
                       const struct bayzzer_object *object, uint64_t length) {
  if (room >= least->room)
    return;
  least->room = room;
  least->size = object->has_start ? object->end - object->start : 0;
  least->length = length;
  least->region = object->region;
}

static void measure(struct bayzzer_reading *reading, uintptr_t address,
                    uint64_t length) {
  struct bayzzer_object object = {.region = BAYZZER_CHECK};
  if (length == BAYZZER_MARGIN) {
    if (address > 0)
      keep_least(&reading->to_end, address - 1, &object, 1);
    return;
  }
  if (!has_shadow || !__bayzzer_find_object(address, &object, &reading->work))
    return;
  const uint64_t rest = object.end - address;
  if (length == BAYZZER_STRING_LENGTH) {
    for (length = 1; length < rest && ((const char *)address)[length - 1];)
      ++length;
    reading->work += length / 16;
  }
  if (length == 0 || length > rest)
    return;
  keep_least(&reading->to_end, rest - length, &object, length);
  if (object.has_start)
    keep_least(&reading->to_start, address - object.start, &object, length);
}

// Operand is twice the access's number, plus one for a call's second buffer.
void __bayzzer_gauge(const struct bayzzer_unit *unit, uint32_t operand,
                     uintptr_t address, uint64_t length) {
  // A stray write of the program's may have set a switch in private memory.
  if (!gauges)
    return;
  const uint64_t id = unit->record->unit;
  uint8_t *own = &gauges->switches[(id + operand / 2) % BAYZZER_GAUGE_SWITCHES];
  struct bayzzer_reading *reading = reading_of(id, operand);
  if (reading)
    measure(reading, address, length);
  // So that no gauge makes a run time out, whatever was written to its switch.
  const uint8_t allowance = *own;
  if (!reading || allowance > BAYZZER_MOST_ALLOWANCE ||
      ++reading->work >> allowance)
    *own = 0;
}
