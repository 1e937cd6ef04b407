// Outside a campaign the map is never attached, and the run-time does nothing.
#ifndef BAYZZER_RUNTIME_H
#define BAYZZER_RUNTIME_H

#include "../layout.h"

#define BAYZZER_INTERNAL __attribute__((visibility("hidden")))

// From now on, crashes are recorded in the map. The table may be null.
BAYZZER_INTERNAL void __bayzzer_watch_crashes(struct bayzzer_map *map,
                                              const uint64_t *known_sites);

// Aborts at once if the check that has just failed is at a known site.
BAYZZER_INTERNAL void __bayzzer_abort_if_repeat(void);

// Makes a unit and the labels of its binary or library known, or unknown again.
BAYZZER_INTERNAL void __bayzzer_add_unit(struct bayzzer_unit *unit);
BAYZZER_INTERNAL void __bayzzer_drop_unit(const struct bayzzer_unit *unit);

#endif
