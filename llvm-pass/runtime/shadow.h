// AddressSanitizer's shadow: a byte for each granule of the program's memory.
// It is 0, or counts the good bytes, or is negative for none.
#ifndef BAYZZER_SHADOW_H
#define BAYZZER_SHADOW_H

#include "runtime.h"

enum { GRANULE = 8, FREED = (int8_t)0xfd };

// Ours stands in for this one, also without ASan: see worker/input.c.
void __asan_poison_memory_region(const void *, size_t);
__attribute__((weak)) void __asan_unpoison_memory_region(const void *, size_t);

// Known once __bayzzer_find_shadow has succeeded.
BAYZZER_INTERNAL extern uintptr_t __bayzzer_shadow_offset;
// The arguments and the environment lie between the first frame and this.
BAYZZER_INTERNAL extern uintptr_t __bayzzer_stack_top;

static inline int8_t *shadow_of(uintptr_t address) {
  return (int8_t *)(address / GRANULE + __bayzzer_shadow_offset);
}

static inline bool is_poisoned(uintptr_t address) {
  const int8_t good = *shadow_of(address);
  return good != 0 && (int8_t)(address % GRANULE) >= good;
}

#endif
