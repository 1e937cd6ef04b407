// For a report on many crashes: a number that two crashes share only if they
// are of one kind and have one stack, so that few need a replay of their own.
#include "../runtime/shadow.h"
#include "worker.h"

#include <stdlib.h>
#include <unwind.h>

enum { MOST_FRAMES = 256 };

__attribute__((weak)) void *__asan_region_is_poisoned(void *start, size_t size);
__attribute__((weak)) void *__cxa_current_exception_type(void);

struct signature {
  uint64_t hash, frames;
};

static bool is_wanted;

void __bayzzer_prepare_signatures(void) {
  is_wanted = getenv(BAYZZER_SIGNATURES_VARIABLE) && __bayzzer_find_shadow();
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *to) {
  struct signature *signature = to;
  const uint64_t hash = signature->hash ^ _Unwind_GetIP(frame);
  signature->hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15;
  return ++signature->frames < MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// ASan names an error by the poison that the access met.
static uint8_t poison_in(uintptr_t address, size_t size) {
  const void *bad = size && __asan_region_is_poisoned
                        ? __asan_region_is_poisoned((void *)address, size)
                        : NULL;
  const int8_t *shadow = shadow_of((uintptr_t)bad);
  return !bad ? 0 : *shadow > 0 ? shadow[1] : *shadow;
}

uint64_t __bayzzer_sign(uint64_t place, uintptr_t address, size_t size) {
  if (!is_wanted)
    return place;
  // An exception's fault is where it was thrown, which may be off the stack.
  if (!place ||
      (__cxa_current_exception_type && __cxa_current_exception_type()))
    return 0;
  struct signature signature = {poison_in(address, size), 0};
  _Unwind_Backtrace(add_frame, &signature);
  return signature.frames < MOST_FRAMES ? signature.hash : 0;
}
