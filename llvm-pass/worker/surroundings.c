// Puts back what a run may have changed outside its memory: descriptors, the
// folder, alarms, and the handlers that could hide a crash.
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

static const int handled[] = {SIGSEGV, SIGBUS,  SIGABRT, SIGFPE,
                              SIGILL,  SIGALRM, SIGCHLD};
enum { HANDLED = sizeof handled / sizeof *handled };

static struct surroundings {
  int first_free, folder, streams[STREAMS];
  uint64_t actions[HANDLED][4]; // as the kernel has them
  void *values[KEYS];
} *before;

// All below it are open, so that one call closes whatever a run has opened.
// AFL++ starts no fork server as long as it cannot write to its own.
void __bayzzer_fill_descriptors(void) {
  before = __bayzzer_map(sizeof *before, false);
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
  for (int index = 0; index < HANDLED; ++index)
    syscall(SYS_rt_sigaction, handled[index], NULL, before->actions[index],
            SET_SIZE);
  for (pthread_key_t key = 0; key < KEYS; ++key)
    before->values[key] = pthread_getspecific(key);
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
  for (int index = 0; index < HANDLED; ++index)
    syscall(SYS_rt_sigaction, handled[index], before->actions[index], NULL,
            SET_SIZE);
  // They are in the thread's own record, of which there is no snapshot.
  for (pthread_key_t key = 0; key < KEYS; ++key)
    if (pthread_getspecific(key) != before->values[key])
      pthread_setspecific(key, before->values[key]);
  return true;
}
