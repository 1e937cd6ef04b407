// AFL++ runs each new entry eight times, to see whether its edges vary. Without
// a loop, each run is a fork that takes as long as ten to a hundred of the
// worker's. So once two forks have left the same counts, the fork server gives
// those again for the other runs; and if that has always been so, one fork
// mostly does. The plugin says which runs are repeats.
#define _GNU_SOURCE
#include "runtime.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((weak)) extern uint8_t *__afl_area_ptr;
__attribute__((weak)) extern uint32_t __afl_map_size;
pid_t __real_fork(void);
pid_t __real_waitpid(pid_t child, int *status, int options);

enum { STACK_SIZE = 1 << 14 };
// So many entries get a second fork, and then one in so many.
enum { FIRST_CHECKED = 8, ENTRIES_IN_CHECK = 8 };

// A child sees only zeros here, so the program's own calls pass through.
static struct server {
  bool is_here, is_spared, is_steady, has_ever_varied;
  uint64_t entries, repeats; // the second is of the present input
  int status;
  _Alignas(64) char stack[STACK_SIZE];
  uint8_t counts[BAYZZER_MOST_EDGES];
} *server;

void __bayzzer_spare_repeats(void) {
  if (server || !__bayzzer_gauges() || !getenv("__AFL_SHM_ID"))
    return;
  struct server *memory =
      mmap(NULL, sizeof *server, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED || madvise(memory, sizeof *server, MADV_WIPEONFORK))
    return;
  server = memory;
  server->is_here = true;
}

static bool is_server(void) {
  return server && server->is_here && __afl_map_size <= sizeof server->counts;
}

static int end_alike(void *unused) {
  (void)unused;
  return WEXITSTATUS(server->status);
}

// The wrapper links with --wrap for these two. Weak, as the program may too.
__attribute__((weak)) pid_t __wrap_fork(void) {
  if (!is_server())
    return __real_fork();
  uint64_t *repeat = &__bayzzer_gauges()->repeat;
  server->repeats =
      *repeat == BAYZZER_REPEAT_MAY_BE_SPARED ? server->repeats + 1 : 0;
  if (server->repeats == 1)
    server->is_steady = ++server->entries > FIRST_CHECKED &&
                        server->entries % ENTRIES_IN_CHECK != 0 &&
                        !server->has_ever_varied && WIFEXITED(server->status);
  server->is_spared = server->repeats && server->is_steady;
  *repeat = server->is_spared ? BAYZZER_REPEAT_WAS_SPARED : 0;
  if (!server->is_spared)
    return __real_fork();
  memcpy(__afl_area_ptr, server->counts, __afl_map_size);
  // AFL++ needs a process to wait for. One that shares our memory is cheap.
  return clone(end_alike, server->stack + STACK_SIZE,
               CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);
}

__attribute__((weak)) pid_t __wrap_waitpid(pid_t child, int *status,
                                           int options) {
  const pid_t ended = __real_waitpid(child, status, options);
  // For a loop, the server also waits for the child to stop.
  if (!is_server() || server->is_spared || ended <= 0 || !status || options)
    return ended;
  if (server->repeats == 1) {
    server->is_steady = WIFEXITED(*status) && *status == server->status &&
                        !memcmp(server->counts, __afl_area_ptr, __afl_map_size);
    server->has_ever_varied |= !server->is_steady;
  }
  server->status = *status;
  memcpy(server->counts, __afl_area_ptr, __afl_map_size);
  return ended;
}
