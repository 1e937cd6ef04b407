// Ends the worker's run at an error that ASan is about to report, as one in a
// call that it intercepts or in a shared library. It holds no lock yet.
// These are ASan's inner functions, by the linker's names for them: see
// toolchain/compiler.rs. Where it has others, a report ends the runner instead.
#include "worker.h"

#define WRAP(name, parameters, start, length, ...)                             \
  __attribute__((weak)) void __real_##name parameters;                         \
  void __wrap_##name parameters {                                              \
    if (__bayzzer_is_running)                                                  \
      __bayzzer_leave_check(__bayzzer_innermost_place(), start, length);       \
    __attribute__((musttail)) return __real_##name(__VA_ARGS__);               \
  }

typedef uintptr_t word;

WRAP(_ZN6__asan18ReportGenericErrorEmmmmbmjb,
     (word counter, word frame, word stack, word address, bool is_write,
      word size, uint32_t experiment, bool is_fatal),
     address, size, counter, frame, stack, address, is_write, size, experiment,
     is_fatal)
WRAP(_ZN6__asan16ReportDoubleFreeEmPN11__sanitizer18BufferedStackTraceE,
     (word address, void *trace), 0, 0, address, trace)
WRAP(_ZN6__asan21ReportFreeNotMallocedEmPN11__sanitizer18BufferedStackTraceE,
     (word address, void *trace), 0, 0, address, trace)
WRAP(
    _ZN6__asan32ReportStringFunctionSizeOverflowEmmPN11__sanitizer18BufferedStackTraceE,
    (word address, word size, void *trace), 0, 0, address, size, trace)
WRAP(
    _ZN6__asan39ReportStringFunctionMemoryRangesOverlapEPKcS1_mS1_mPN11__sanitizer18BufferedStackTraceE,
    (const char *name, word first, word first_size, word second,
     word second_size, void *trace),
    0, 0, name, first, first_size, second, second_size, trace)
