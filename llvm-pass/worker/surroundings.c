// Puts back what a run may have changed outside its memory: descriptors, the
// folder, alarms, and the handlers of signals.
#define _GNU_SOURCE
#include "worker.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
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
enum { LOOKING_PAUSE = 5000000 }; // in nanoseconds

// Shared, so that a new runner knows what the last has learnt.
static struct surroundings {
  int first_free, folder, streams[STREAMS];
  struct identity {
    dev_t device;
    ino_t inode;
  } identities[STREAMS + 1]; // the folder's is last
  bool has_seen_change;
  uint64_t next_look;
  uint64_t actions[SIGNALS][4]; // as the kernel has them
  uint64_t runs, changed;
  void *values[KEYS];
} *before;

static struct identity identity_of(int number) {
  struct stat found = {0};
  syscall(SYS_newfstatat, number < STREAMS ? number : AT_FDCWD, "", &found,
          AT_EMPTY_PATH);
  return (struct identity){found.st_dev, found.st_ino};
}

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
  for (int number = 0; number <= STREAMS; ++number)
    before->identities[number] = identity_of(number);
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

bool __bayzzer_has_seen_change(void) { return before->has_seen_change; }

bool __bayzzer_find_first_change(bool must_look) {
  const uint64_t now = __bayzzer_now();
  if (before->has_seen_change || (!must_look && now < before->next_look))
    return false;
  before->next_look = now + LOOKING_PAUSE;
  struct itimerval alarm = {0};
  syscall(SYS_getitimer, ITIMER_REAL, &alarm);
  bool has_changed =
      timerisset(&alarm.it_value) || __bayzzer_has_input_changed();
  for (int number = 0; number <= STREAMS; ++number) {
    const struct identity found = identity_of(number);
    has_changed |= found.device != before->identities[number].device ||
                   found.inode != before->identities[number].inode;
  }
  return before->has_seen_change = has_changed;
}

static bool restore_folder_streams_and_alarm(void) {
  for (int stream = 0; stream < STREAMS; ++stream)
    if (syscall(SYS_dup3, before->streams[stream], stream, 0) < 0)
      return false;
  static const struct itimerval never;
  syscall(SYS_setitimer, ITIMER_REAL, &never, NULL);
  return syscall(SYS_fchdir, before->folder) == 0;
}

bool __bayzzer_restore_surroundings(void) {
  const bool has_children =
      syscall(SYS_wait4, -1, NULL, WNOHANG, NULL) >= 0 || errno != ECHILD;
  if (has_children || syscall(SYS_close_range, before->first_free, ~0u, 0))
    return false;
  if (before->has_seen_change && !restore_folder_streams_and_alarm())
    return false;
  restore_handlers();
  // They are in the thread's own record, of which there is no snapshot.
  for (pthread_key_t key = 0; key < KEYS; ++key)
    if (pthread_getspecific(key) != before->values[key])
      pthread_setspecific(key, before->values[key]);
  return true;
}
