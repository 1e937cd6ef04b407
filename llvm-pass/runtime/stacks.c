// In a replay, prints the stacks that no sanitizer would: where a hang spins,
// where an exception was thrown, and where the program exits with the code that
// counts as a crash.
#define _GNU_SOURCE
#include "../layout.h"
#include "registers.h"

#include <signal.h>
#include <stdlib.h>

__attribute__((weak)) void __sanitizer_print_stack_trace(void);
__attribute__((weak)) void __sanitizer_set_death_callback(void (*)(void));
__attribute__((weak)) void __asan_describe_address(void *);
// In both C++ libraries, this starts with the exception that is being handled.
__attribute__((weak)) void **__cxa_get_globals(void);

// A processor may take every interrupt in one short function that a loop calls.
// So each sample is followed for some instructions, to see whether it returns.
enum { STEPS = 256 };
static uintptr_t shallowest;
static unsigned steps_left;

// The names keep these frames out of reports, as the run-time's.
static void __bayzzer_on_step(int number, siginfo_t *info, void *context) {
  (void)number, (void)info;
  set_stepping(context, steps_left && --steps_left);
  if (stack_of(context) > shallowest) {
    shallowest = stack_of(context);
    __sanitizer_print_stack_trace();
  }
}

static void __bayzzer_on_sample(int number, siginfo_t *info, void *context) {
  (void)number, (void)info;
  __sanitizer_print_stack_trace();
  struct sigaction step = {.sa_sigaction = __bayzzer_on_step,
                           .sa_flags = SA_SIGINFO};
  sigaddset(&step.sa_mask, SIGURG);
  sigaction(SIGTRAP, &step, NULL);
  shallowest = stack_of(context);
  steps_left = STEPS;
  set_stepping(context,
               !sigismember(&((ucontext_t *)context)->uc_sigmask, SIGTRAP));
}

static void __bayzzer_on_exit(int status, void *crash_code) {
  if ((status & 0xff) == (intptr_t)crash_code)
    __sanitizer_print_stack_trace();
}

// A noexcept function has unwound the thrower's frames by the time it aborts.
static void __bayzzer_on_death(void) {
  if (*__cxa_get_globals())
    __asan_describe_address(*__cxa_get_globals());
}

__attribute__((constructor(101))) static void offer_stacks(void) {
  const char *crash_code = getenv(BAYZZER_STACKS_VARIABLE);
  if (!crash_code || !__sanitizer_print_stack_trace)
    return;
  on_exit(__bayzzer_on_exit, (void *)(intptr_t)atoi(crash_code));
  if (getenv(BAYZZER_THROWER_VARIABLE) && __cxa_get_globals &&
      __asan_describe_address)
    __sanitizer_set_death_callback(__bayzzer_on_death);
  // A program without this handler ignores the signal.
  const struct sigaction sample = {.sa_sigaction = __bayzzer_on_sample,
                                   .sa_flags = SA_SIGINFO | SA_RESTART};
  sigaction(SIGURG, &sample, NULL);
}
