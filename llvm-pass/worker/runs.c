// Begins and ends each run. One ends at the program's next __AFL_LOOP, at exit,
// in a crash, or when its time is up. After all but the first, the state is put
// back, and the program goes on from where AFL++ would fork.
#define _GNU_SOURCE
#include "../runtime/registers.h"
#include "worker.h"

#include <alloca.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

__attribute__((weak)) extern uint32_t __afl_already_initialized_init;
__attribute__((weak)) int __real___afl_persistent_loop(unsigned);

// In nanoseconds.
enum {
  RETRY = 40000,       // after a tick in code that cannot be left
  GRACE = 4000000,     // and for how long
  LATE = 100000,       // for a tick, if the process has a core
  NEW_PAGES = 2000000, // what a new runner's first run may spend on faults
  LONG_LIMIT = 10000000,
};

enum {
  MOST_GROWTH = 64 << 10, // of a runner, in KiB
  RUNS_IN_CHECK = 256,
  MOST_RESTORES = 20000, // each may leave a mapping behind, or a timer
  BELOW_FRAME = 512, // a function may use some of the stack beyond its pointer
  STREAM_BUFFER = 1 << 16,
};

#define TICK (SIGRTMAX - 1)

volatile bool __bayzzer_is_running;

// Shared, so that the keeper can report the run in which a runner has died.
static volatile struct current {
  bool is_open, is_first, is_overdue, is_extended;
  uint64_t started, ended, deadline;
  // A program may set itself up in its first run. This is the least it took.
  uint64_t first_time;
  enum bayzzer_ending ending;
  uint64_t place;
} *current;

static struct runner {
  ucontext_t origin;
  bool can_restore;
  pid_t id; // 0 in the keeper
  int timer;
  volatile uint64_t next_tick; // 0 if none is due
  uint64_t runs, restores;
  long first_size;
  unsigned rounds; // of the program's loop
} *runner;

static void tick_at(uint64_t time) {
  const struct itimerspec when = {
      .it_value = {time / 1000000000, time % 1000000000}};
  runner->next_tick = time;
  syscall(SYS_timer_settime, runner->timer, TIMER_ABSTIME, &when, NULL);
}

static long size_of_process(void) {
  struct rusage usage;
  syscall(SYS_getrusage, RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

static void begin_run(bool is_first) {
  const bool has_grown = ++runner->runs % RUNS_IN_CHECK == 0 &&
                         size_of_process() > runner->first_size + MOST_GROWTH;
  if (has_grown || !__bayzzer_next_input())
    _exit(0);
  uint64_t limit = __bayzzer_orders()->limit;
  limit += is_first ? current->first_time : 0;
  limit += runner->runs == 1 ? NEW_PAGES : 0;
  __bayzzer_take_allocated();
  current->is_first = is_first;
  current->is_overdue = current->is_extended = false;
  current->ending = BAYZZER_FINISHED;
  current->place = current->ended = 0;
  current->started = __bayzzer_now();
  current->deadline = current->started + limit;
  current->is_open = __bayzzer_is_running = true;
  // Setting a timer is slow, so one that is early is left to set itself again.
  if (!runner->next_tick || runner->next_tick > current->deadline ||
      (limit > LONG_LIMIT && runner->next_tick < current->deadline))
    tick_at(current->deadline);
}

static void stop_clock(enum bayzzer_ending ending, uint64_t place) {
  __bayzzer_is_running = false;
  current->ended = __bayzzer_now();
  current->place = place;
  current->ending =
      ending == BAYZZER_FINISHED && current->is_overdue ? BAYZZER_CUT : ending;
}

static void close_run(void) {
  if (!current->is_open)
    return;
  const uint64_t time = current->ended - current->started;
  if (current->is_first && current->ending == BAYZZER_FINISHED &&
      (!current->first_time || time < current->first_time))
    current->first_time = time;
  current->is_open = false;
  __bayzzer_report_run(
      (struct bayzzer_run){.ending = current->ending,
                           .nanoseconds = time,
                           .place = current->place,
                           .allocated = __bayzzer_take_allocated()});
}

static bool can_restore(void) {
  return runner->can_restore && __bayzzer_orders()->care != BAYZZER_FORK &&
         __bayzzer_can_free_blocks() && !__bayzzer_have_modules_changed();
}

__attribute__((noinline, noreturn)) static void restore(uintptr_t deepest) {
  if (++runner->restores > MOST_RESTORES || !__bayzzer_restore_surroundings())
    _exit(0);
  __bayzzer_free_blocks();
  __bayzzer_restore_memory(deepest - BELOW_FRAME);
  setcontext(&runner->origin);
  _exit(0);
}

__attribute__((noreturn)) static void go_back(uintptr_t deepest) {
  close_run();
  // The program may have been on a stack of its own making.
  if (!can_restore() || !__bayzzer_is_on_stack(deepest))
    _exit(0);
  // Out of the part of the stack that is about to be overwritten.
  const uintptr_t here = (uintptr_t)__builtin_frame_address(0);
  const uintptr_t floor = __bayzzer_stack_floor();
  volatile char *gap = alloca(here > floor ? here - floor + 1 : 1);
  *gap = 0;
  restore(deepest);
}

// A child of the program's ends in its own way.
static bool is_in_run(void) {
  return __bayzzer_is_running && syscall(SYS_getpid) == runner->id;
}

void __bayzzer_leave_check(uintptr_t place, uintptr_t address, size_t size) {
  if (!is_in_run())
    return;
  stop_clock(BAYZZER_CRASHED, 0);
  current->place = __bayzzer_sign(place, address, size);
  go_back((uintptr_t)__builtin_frame_address(0));
}

// The stack may be past unwinding, so the clock must have been stopped, which
// tells the keeper of the crash.
static void sign_crash(uintptr_t place) {
  current->place = __bayzzer_sign(place, 0, 0);
}

void __bayzzer_leave_report(void) {
  if (!is_in_run())
    return;
  stop_clock(BAYZZER_CRASHED, 0);
  sign_crash(__bayzzer_innermost_place());
  _exit(0);
}

void __bayzzer_leave_signal(const void *context, enum bayzzer_cause cause) {
  if (!is_in_run())
    return;
  const uintptr_t counter = counter_of(context);
  const bool is_programs = __bayzzer_is_programs(counter);
  stop_clock(BAYZZER_CRASHED, 0);
  // That may happen anywhere, as in ASan's allocator.
  if (cause == BAYZZER_FULL_STACK && !is_programs)
    _exit(0);
  // After a wild jump, the unwinder would crash too.
  if (cause != BAYZZER_FULL_STACK && cause != BAYZZER_WILD_JUMP)
    sign_crash(is_programs ? counter : __bayzzer_innermost_place());
  go_back(stack_of(context));
}

void __bayzzer_cut_if_overdue(void) {
  if (!__bayzzer_is_running || !current->is_overdue ||
      __bayzzer_now() < current->deadline || !is_in_run())
    return;
  stop_clock(BAYZZER_CUT, 0);
  go_back((uintptr_t)__builtin_frame_address(0));
}

// A late tick shows that a busy machine took the core away, so the run gets its
// time once more. Otherwise a solver's one good input could pass for slow.
static void forgive_wait(uint64_t now) {
  if (current->is_overdue || current->is_extended ||
      now < current->deadline + LATE)
    return;
  const uint64_t limit = current->deadline - current->started;
  current->started += now - current->deadline;
  current->deadline = now + limit;
  current->is_extended = true;
}

static void on_tick(int number, siginfo_t *info, void *context) {
  (void)number, (void)info;
  runner->next_tick = 0;
  if (!__bayzzer_is_running)
    return;
  const int error = errno;
  const uint64_t now = __bayzzer_now();
  const bool is_programs = __bayzzer_is_programs(counter_of(context));
  // A sleep that a tick has cut short is not as the program meant it.
  current->is_overdue |= !is_programs && result_of(context) == -EINTR;
  forgive_wait(now);
  current->is_overdue |= now >= current->deadline;
  if (now < current->deadline) {
    tick_at(current->deadline);
  } else if (is_programs) {
    stop_clock(BAYZZER_CUT, 0);
    go_back(stack_of(context));
  } else if (now < current->deadline + GRACE) {
    // ASan may hold a lock, or have called the C library with one.
    tick_at(now + RETRY);
  } else {
    stop_clock(BAYZZER_CUT, 0);
    _exit(0);
  }
  errno = error;
}

static enum bayzzer_ending ending_by_exit(int code) {
  return (uint64_t)(code & 0xff) == __bayzzer_orders()->crash_code
             ? BAYZZER_CRASHED
             : BAYZZER_FINISHED;
}

// After the handlers that the run has registered, and before all others.
static void on_program_exit(int code, void *unused) {
  (void)unused;
  if (!is_in_run() || !can_restore())
    return;
  stop_clock(ending_by_exit(code), 0);
  go_back((uintptr_t)__builtin_frame_address(0));
}

// The wrapper links with --wrap=__afl_persistent_loop.
int __wrap___afl_persistent_loop(unsigned most_rounds) {
  if (!runner)
    return __real___afl_persistent_loop(most_rounds);
  if (runner->rounds++ == 0) {
    __bayzzer_clear_edges();
    return 1;
  }
  stop_clock(BAYZZER_FINISHED, 0);
  if (runner->rounds - 1 == most_rounds ||
      __bayzzer_orders()->care != BAYZZER_AS_WRITTEN)
    go_back((uintptr_t)__builtin_frame_address(0));
  close_run();
  begin_run(false);
  return 1;
}

static void become_runner(pid_t keeper) {
  // In a group of its own, so that its children can be ended with it.
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != keeper)
    _exit(0);
  runner->id = getpid();
  runner->first_size = size_of_process();
  __bayzzer_begin_tracking();
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = TICK};
  syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &runner->timer);
  sigprocmask(SIG_SETMASK, &runner->origin.uc_sigmask, NULL);
}

// Returns its status, unless the worker is told to end first.
static int wait_for(pid_t child, const sigset_t *signals) {
  siginfo_t info = {0};
  bool is_ending = false;
  while (!is_ending && info.si_pid != child) {
    is_ending = sigwaitinfo(signals, NULL) == SIGTERM;
    is_ending |= waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) != 0;
  }
  kill(-child, SIGKILL);
  kill(child, SIGKILL);
  int status = 0;
  waitpid(child, &status, 0);
  if (!is_ending)
    return status;
  __bayzzer_remove_input();
  _exit(0);
}

// Returns only in each new runner.
static void keep(void) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  sigaddset(&signals, SIGTERM);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  struct sigaction programs, usual = {.sa_handler = SIG_DFL};
  sigaction(SIGCHLD, &usual, &programs);
  for (const pid_t keeper = getpid();;) {
    const pid_t child = fork();
    if (child < 0)
      _exit(1);
    if (child == 0) {
      sigaction(SIGCHLD, &programs, NULL);
      return become_runner(keeper);
    }
    const int status = wait_for(child, &signals);
    if (current->is_open && !current->ended)
      stop_clock(WIFSIGNALED(status) ? BAYZZER_CRASHED
                                     : ending_by_exit(WEXITSTATUS(status)),
                 0);
    close_run();
  }
}

static void prepare(char *descriptors) {
  __bayzzer_find_plain_functions();
  __bayzzer_load_locale();
  current = __bayzzer_map(sizeof *current, true);
  runner = __bayzzer_map(sizeof *runner, false);
  runner->can_restore = __bayzzer_survey_modules() && __bayzzer_find_shadow();
  __bayzzer_fill_descriptors();
  __bayzzer_prepare_input();
  __bayzzer_prepare_edges();
  __bayzzer_prepare_mappings();
  __bayzzer_note_surroundings();
  if (&__afl_already_initialized_init)
    __afl_already_initialized_init = 1;
  // Nobody reads them, so they need not be written.
  setvbuf(stdout, __bayzzer_map(STREAM_BUFFER, false), _IOFBF, STREAM_BUFFER);
  setvbuf(stderr, __bayzzer_map(STREAM_BUFFER, false), _IOFBF, STREAM_BUFFER);
  on_exit(on_program_exit, NULL);
  const struct sigaction tick = {.sa_sigaction = on_tick,
                                 .sa_flags =
                                     SA_SIGINFO | SA_ONSTACK | SA_RESTART};
  sigaction(TICK, &tick, NULL);
  __bayzzer_open_batches(descriptors);
  // The program may start itself again.
  unsetenv(BAYZZER_WORKER_VARIABLE);
}

__attribute__((noinline)) bool __bayzzer_serve_batches(void) {
  char *descriptors = runner ? NULL : getenv(BAYZZER_WORKER_VARIABLE);
  if (!descriptors)
    return runner;
  prepare(descriptors);
  __bayzzer_prepare_signatures();
  getcontext(&runner->origin);
  if (!runner->id) {
    runner->can_restore = runner->can_restore && __bayzzer_take_snapshot();
    keep();
  }
  runner->rounds = 0;
  begin_run(true);
  return true;
}
