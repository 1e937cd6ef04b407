// Outside a campaign the map is never attached, and the run-time does nothing.
#ifndef BAYZZER_RUNTIME_H
#define BAYZZER_RUNTIME_H

#include "../layout.h"

#include <stdbool.h>
#include <stddef.h>

#define BAYZZER_INTERNAL __attribute__((visibility("hidden")))

// Zeroed, and paid for only as it is used. A child shares it, or gets a copy.
BAYZZER_INTERNAL void *__bayzzer_map(size_t size, bool is_shared);

// From now on, crashes are recorded in the map.
BAYZZER_INTERNAL void __bayzzer_watch_crashes(struct bayzzer_map *map);

// Makes a unit and the labels of its binary or library known, or unknown again.
BAYZZER_INTERNAL void __bayzzer_add_unit(struct bayzzer_unit *unit);
BAYZZER_INTERNAL void __bayzzer_drop_unit(const struct bayzzer_unit *unit);

// From now on, gauges write their readings there.
BAYZZER_INTERNAL void __bayzzer_use_gauges(struct bayzzer_gauges *shared);

// From now on, branches can log what they compare.
BAYZZER_INTERNAL void __bayzzer_use_log(struct bayzzer_log *log,
                                        const struct bayzzer_map *map);

// Makes the switches of a binary or library show the plugin's.
BAYZZER_INTERNAL void __bayzzer_share_switches(uint8_t *switches);

// Never returns if the plugin has started this process to call its mutator.
BAYZZER_INTERNAL void __bayzzer_serve_mutators(void);

// From now on, loaded libraries call the function in place of that name's.
BAYZZER_INTERNAL void __bayzzer_rebind(const char *name, void *function);

// Never returns if this process is to replay what AFL++'s driver cannot.
BAYZZER_INTERNAL void __bayzzer_run_whole_input(int count, char **words);

// Does nothing but in a replay of many inputs. It belongs where the driver is
// about to run its file.
BAYZZER_INTERNAL void __bayzzer_run_bundle(void);

// The pass points this at the harness. OSS-Fuzz would take any program that
// holds that one's name for a fuzz target.
__attribute__((weak)) extern int (*const __bayzzer_harness)(const uint8_t *,
                                                            size_t);

// If the plugin has started this process as its worker, this returns true once
// for each run, with the input in place. It belongs where AFL++ would fork.
BAYZZER_INTERNAL bool __bayzzer_serve_batches(void);

// It belongs just before AFL++'s fork server starts.
BAYZZER_INTERNAL void __bayzzer_spare_repeats(void);

// In the worker, these end the run as a crash, and do not return. After a
// report, in which ASan holds locks, a new process runs the next input.
BAYZZER_INTERNAL void __bayzzer_leave_check(uintptr_t place, uintptr_t address,
                                            size_t size);
BAYZZER_INTERNAL void __bayzzer_leave_report(void);
enum bayzzer_cause {
  BAYZZER_BAD_ACCESS,
  BAYZZER_WILD_JUMP, // to where there is no code
  BAYZZER_FULL_STACK,
  BAYZZER_NO_ACCESS, // an abort, a trap or a division by zero
};
BAYZZER_INTERNAL void __bayzzer_leave_signal(const void *context,
                                             enum bayzzer_cause cause);

// Whether a unit's descriptor is in that part of the memory.
BAYZZER_INTERNAL bool __bayzzer_has_unit_in(uintptr_t start, uintptr_t end);

// Says whether the probe at that offset in the map was hit, and clears it.
BAYZZER_INTERNAL bool __bayzzer_take_hit(uint64_t offset);

// Null outside a campaign.
BAYZZER_INTERNAL struct bayzzer_gauges *__bayzzer_gauges(void);

// The bytes between two redzones.
struct bayzzer_object {
  uintptr_t start, end;
  bool has_start; // else start is only as far as it was looked for
  enum bayzzer_region region;
};

// Says whether objects can be found.
BAYZZER_INTERNAL bool __bayzzer_find_shadow(void);

// The address may be anything. A long search adds to the work.
BAYZZER_INTERNAL bool __bayzzer_find_object(uintptr_t address,
                                            struct bayzzer_object *object,
                                            uint64_t *work);

#endif
