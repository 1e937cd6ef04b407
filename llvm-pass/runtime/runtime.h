// Outside a campaign the map is never attached, and the run-time does nothing.
#ifndef BAYZZER_RUNTIME_H
#define BAYZZER_RUNTIME_H

#include "../layout.h"

#define BAYZZER_INTERNAL __attribute__((visibility("hidden")))

// From now on, crashes are recorded in the map.
BAYZZER_INTERNAL void __bayzzer_watch_crashes(struct bayzzer_map *map);

// Makes the labels of the unit's binary or library known, or unknown again.
BAYZZER_INTERNAL void __bayzzer_add_labels(const struct bayzzer_unit *unit);
BAYZZER_INTERNAL void __bayzzer_drop_labels(const struct bayzzer_unit *unit);

#endif
