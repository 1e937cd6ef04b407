// Spares a crash ASan's report, which takes milliseconds and which nobody reads
// under the fuzzer: the worker goes straight on to its next input.
// The linker puts these before ASan's own functions: see toolchain/compiler.rs.
#include "worker.h"

// A jump and not a call, so that the report's stack is as ever.
#define WRAP(check, size)                                                      \
  __attribute__((weak)) void __real___asan_report_##check(uintptr_t);          \
  void __wrap___asan_report_##check(uintptr_t address) {                       \
    __bayzzer_leave_check((uintptr_t)__builtin_return_address(0), address,     \
                          size);                                               \
    __attribute__((musttail)) return __real___asan_report_##check(address);    \
  }
#define WRAP_BOTH(size) WRAP(load##size, size) WRAP(store##size, size)

WRAP_BOTH(1)
WRAP_BOTH(2)
WRAP_BOTH(4)
WRAP_BOTH(8)
WRAP_BOTH(16)
