// Runs at each branch whose probe the plugin has switched on.
#include "runtime.h"

// Event is twice the branch's number, plus one if its condition holds.
void __bayzzer_branch(const struct bayzzer_unit *unit, uint32_t event,
                      uint64_t difference) {
  // A stray write of the program's may have set a switch in private memory.
  if (!unit->comparisons)
    return;
  unit->hits[unit->probe_count - 2 * unit->branch_count + event] = 1;
  struct bayzzer_comparison *comparison = &unit->comparisons[event / 2];
  const uint64_t mixed = (difference ^ difference >> 32) * 0x9e3779b97f4a7c15;
  comparison->digest += (mixed & -(1ull << BAYZZER_COUNT_BITS)) + 1;
  comparison->difference = difference;
}
