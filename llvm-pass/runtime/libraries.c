// AFL++ aborts if an instrumented library is first opened after its fork server
// has started. So the libraries that the plugin saw the program open are opened
// just before. Unlike AFL_PRELOAD, this lets none of their symbols interpose.
#define _GNU_SOURCE
#include "runtime.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static void open_libraries(void) {
  const char *list = getenv(BAYZZER_OPEN_VARIABLE);
  char *copy = list ? strdup(list) : NULL;
  // A library that fails here will fail for the program too, which can say so.
  for (char *rest = copy; rest;)
    dlopen(strsep(&rest, "\n"), RTLD_LAZY | RTLD_LOCAL);
  free(copy);
}

// The link order puts this after the program's constructors and before AFL++'s.
__attribute__((constructor)) static void before_fork_server(int count,
                                                            char **words) {
  // AFL++ aborts even when it is not fuzzing, where coverage does not matter.
  if (!getenv("__AFL_SHM_ID"))
    setenv("AFL_IGNORE_PROBLEMS", "1", /*overwrite=*/0);
  __bayzzer_run_whole_input(count, words);
  if (getenv("__AFL_DEFER_FORKSRV"))
    return;
  open_libraries();
  if (!__bayzzer_serve_batches())
    __bayzzer_spare_repeats();
}

// The wrapper links with --wrap=__afl_manual_init.
__attribute__((weak)) void __real___afl_manual_init(void);

void __wrap___afl_manual_init(void) {
  open_libraries();
  __bayzzer_serve_mutators();
  __bayzzer_run_bundle();
  if (__bayzzer_serve_batches())
    return;
  __bayzzer_spare_repeats();
  __real___afl_manual_init();
}
