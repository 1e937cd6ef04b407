// Forks alone, and then beside a thread that holds the allocator's locks.
// Prints a lone child's page faults, and how often its own handler has run.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FORKS_BESIDE_THREAD = 200, LARGE = 1 << 18 };

static int handled;

static void count(void) { ++handled; }

__attribute__((constructor(101))) static void register_handlers(void) {
  pthread_atfork(count, count, count);
}

static void allocate(void) {
  void *volatile block = malloc(LARGE);
  free(block);
}

static void *allocate_forever(void *nothing) {
  for (;;)
    allocate();
  return nothing;
}

static long page_faults_of_child(void) {
  if (fork() == 0) {
    alarm(10);
    allocate();
    _exit(0);
  }
  int status = 1;
  struct rusage usage;
  if (wait3(&status, 0, &usage) < 0 || status != 0)
    _exit(1);
  return usage.ru_minflt;
}

int main(void) {
  const long alone = page_faults_of_child();
  pthread_t thread;
  pthread_create(&thread, NULL, allocate_forever, NULL);
  for (int round = 0; round < FORKS_BESIDE_THREAD; ++round)
    page_faults_of_child();
  printf("%ld %d\n", alone, handled);
  fflush(stdout);
  _exit(0);
}
