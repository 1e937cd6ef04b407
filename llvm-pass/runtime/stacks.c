// In a replay, prints the stacks that no sanitizer would: where a hang spins,
// and where the program exits with the code that counts as a crash.
#define _GNU_SOURCE
#include "../layout.h"

#include <signal.h>
#include <stdlib.h>

__attribute__((weak)) void __sanitizer_print_stack_trace(void);

// The name keeps these frames out of reports, as the run-time's.
static void __bayzzer_on_sample(int number) {
  (void)number;
  __sanitizer_print_stack_trace();
}

static void __bayzzer_on_exit(int status, void *crash_code) {
  if ((status & 0xff) == (intptr_t)crash_code)
    __sanitizer_print_stack_trace();
}

__attribute__((constructor(101))) static void offer_stacks(void) {
  const char *crash_code = getenv(BAYZZER_STACKS_VARIABLE);
  if (!crash_code || !__sanitizer_print_stack_trace)
    return;
  on_exit(__bayzzer_on_exit, (void *)(intptr_t)atoi(crash_code));
  // A program without this handler ignores the signal.
  const struct sigaction sample = {.sa_handler = __bayzzer_on_sample,
                                   .sa_flags = SA_RESTART};
  sigaction(SIGURG, &sample, NULL);
}
