// Spares a crash ASan's report, which takes milliseconds and which nobody reads
// under the fuzzer. The worker goes straight on to its next input. Under AFL++,
// a crash at a known site aborts at once, and is still a crash.
// The linker puts these before ASan's own functions: see toolchain/compiler.rs.
#include "../worker/worker.h"

#define CALLER ((uintptr_t)__builtin_return_address(0))
// A jump and not a call, so that the report's stack is as ever.
#define GO_ON __attribute__((musttail)) return

#define WRAP(check, parameters, ...)                                           \
  __attribute__((weak)) void __real___asan_report_##check parameters;          \
  void __wrap___asan_report_##check parameters {                               \
    __bayzzer_leave_check(CALLER);                                             \
    __bayzzer_abort_if_repeat();                                               \
    GO_ON __real___asan_report_##check(__VA_ARGS__);                           \
  }
#define WRAP_BOTH(size)                                                        \
  WRAP(load##size, (uintptr_t address), address)                               \
  WRAP(store##size, (uintptr_t address), address)

WRAP_BOTH(1)
WRAP_BOTH(2)
WRAP_BOTH(4)
WRAP_BOTH(8)
WRAP_BOTH(16)
WRAP(load_n, (uintptr_t address, size_t size), address, size)
WRAP(store_n, (uintptr_t address, size_t size), address, size)

__attribute__((weak)) void *__real___asan_memcpy(void *, const void *, size_t);
__attribute__((weak)) void *__real___asan_memmove(void *, const void *, size_t);
__attribute__((weak)) void *__real___asan_memset(void *, int, size_t);
__attribute__((weak)) void *__asan_region_is_poisoned(const void *, size_t);

enum { SHORT = 128 };

static inline bool is_bad(const void *start, size_t size) {
  const uintptr_t first = (uintptr_t)start, last = first + size - 1;
  if (size == 0)
    return false;
  if (size > SHORT)
    return last < first || __asan_region_is_poisoned(start, size);
  int8_t before = 0;
  for (const int8_t *at = shadow_of(first); at < shadow_of(last); ++at)
    before |= *at;
  return before || is_poisoned(last);
}

// A wild pointer faults in our check, so its caller is noted first.
static inline void check(uintptr_t caller, const void *to, const void *from,
                         size_t size, bool overlaps) {
  __bayzzer_copier = caller;
  if (overlaps || is_bad(to, size) || (from != to && is_bad(from, size)))
    __bayzzer_leave_check(caller);
}

static inline void *done(void *result) {
  __bayzzer_copier = 0;
  return result;
}

void *__wrap___asan_memcpy(void *to, const void *from, size_t size) {
  if (!__bayzzer_is_running)
    GO_ON __real___asan_memcpy(to, from, size);
  const uintptr_t gap = to > from ? (char *)to - (const char *)from
                                  : (const char *)from - (char *)to;
  check(CALLER, to, from, size, gap && gap < size);
  return done(__bayzzer_move(to, from, size));
}

void *__wrap___asan_memmove(void *to, const void *from, size_t size) {
  if (!__bayzzer_is_running)
    GO_ON __real___asan_memmove(to, from, size);
  check(CALLER, to, from, size, false);
  return done(__bayzzer_move(to, from, size));
}

void *__wrap___asan_memset(void *to, int byte, size_t size) {
  if (!__bayzzer_is_running)
    GO_ON __real___asan_memset(to, byte, size);
  check(CALLER, to, to, size, false);
  return done(__bayzzer_fill(to, byte, size));
}
