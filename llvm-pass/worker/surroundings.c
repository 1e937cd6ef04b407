// Puts back what a run may have changed outside its memory: descriptors, the
// folder, alarms, and the handlers of signals.
#define _GNU_SOURCE
#include "worker.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

enum { STREAMS = 3, MOST_DESCRIPTORS = 1024, KEYS = 32, SET_SIZE = 8 };

// All handlers are put back after the first so many runs, and then after one in
// so many. One that has ever been found changed is put back every time.
enum { SIGNALS = 32, RUNS_IN_CHECK = 64 };

// Shared, so that a new runner knows what the last has learnt.
static struct surroundings {
  int first_free, folder, streams[STREAMS];
  uint64_t actions[SIGNALS][4]; // as the kernel has them
  uint64_t runs, changed;
  void *values[KEYS];
} *before;

// All below it are open, so that one call closes whatever a run has opened.
// AFL++ starts no fork server as long as it cannot write to its own.
void __bayzzer_fill_descriptors(void) {
  before = __bayzzer_map(sizeof *before, true);
  for (int number = 0; number < MOST_DESCRIPTORS; ++number)
    if (fcntl(number, F_GETFD) >= 0)
      before->first_free = number + 1;
  for (int number = 0; number < before->first_free; ++number)
    if (fcntl(number, F_GETFD) < 0)
      open("/dev/null", O_RDONLY | O_CLOEXEC);
}

int __bayzzer_keep_descriptor(int descriptor) {
  if (descriptor < 0)
    return descriptor;
  syscall(SYS_fcntl, descriptor, F_SETFD, FD_CLOEXEC);
  if (descriptor >= before->first_free)
    before->first_free = descriptor + 1;
  return descriptor;
}

void __bayzzer_note_surroundings(void) {
  before->folder = __bayzzer_keep_descriptor(open(".", O_PATH));
  for (int stream = 0; stream < STREAMS; ++stream)
    before->streams[stream] = __bayzzer_keep_descriptor(dup(stream));
  for (int number = 1; number < SIGNALS; ++number)
    syscall(SYS_rt_sigaction, number, NULL, before->actions[number], SET_SIZE);
  for (pthread_key_t key = 0; key < KEYS; ++key)
    before->values[key] = pthread_getspecific(key);
}

static void restore_handlers(void) {
  const bool checks =
      ++before->runs < RUNS_IN_CHECK || before->runs % RUNS_IN_CHECK == 0;
  for (int number = 1; number < SIGNALS; ++number) {
    uint64_t found[4];
    if ((checks || before->changed >> number & 1) &&
        syscall(SYS_rt_sigaction, number, before->actions[number], found,
                SET_SIZE) == 0)
      before->changed |= (uint64_t)(found[0] != before->actions[number][0])
                         << number;
  }
}

bool __bayzzer_restore_surroundings(void) {
  const bool has_children =
      syscall(SYS_wait4, -1, NULL, WNOHANG, NULL) >= 0 || errno != ECHILD;
  if (has_children || syscall(SYS_close_range, before->first_free, ~0u, 0) ||
      syscall(SYS_fchdir, before->folder))
    return false;
  for (int stream = 0; stream < STREAMS; ++stream)
    if (syscall(SYS_dup3, before->streams[stream], stream, 0) < 0)
      return false;
  static const struct itimerval never;
  syscall(SYS_setitimer, ITIMER_REAL, &never, NULL);
  restore_handlers();
  // They are in the thread's own record, of which there is no snapshot.
  for (pthread_key_t key = 0; key < KEYS; ++key)
    if (pthread_getspecific(key) != before->values[key])
      pthread_setspecific(key, before->values[key]);
  return true;
}
