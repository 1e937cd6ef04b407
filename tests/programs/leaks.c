// A harness with a leak for each of some first letters. It notes each start in
// the file that STARTS names.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline, disable_tail_calls)) static void

void *volatile kept, *volatile early, *volatile cache;

APART allocate(size_t size) {
  kept = malloc(size);
  kept = NULL;
}

// With quick stacks and no frame pointers, these two look alike.
APART common(void) { allocate(3); }
APART rare(void) { allocate(3); }

// It frees as many blocks as it allocates.
APART masked(void) {
  free(early);
  early = NULL;
  allocate(5);
}

// A report begins with the stack that has lost the most bytes. Of one ring
// that is the first, and of many the second.
APART ring(void) {
  static int count;
  void *volatile *first = malloc(16);
  void *volatile *second = malloc(++count == 150 ? 1 << 16 : 8);
  *first = (void *)second;
  *second = (void *)first;
}

APART shallow(void) { allocate(6); }

static void *in_a_thread(void *nothing) {
  allocate(7);
  return nothing;
}

APART at_the_start(void) { allocate(8); }

APART prepare(void) { early = malloc(1); }

__attribute__((constructor)) static void start(void) {
  prepare();
  FILE *starts = fopen(getenv("STARTS"), "a");
  fputc('.', starts);
  fclose(starts);
  if (getenv("ALWAYS"))
    at_the_start();
}

APART descend(char letter, int depth) {
  if (depth > 0)
    descend(letter, depth - 1);
  else if (letter == 'c')
    common();
  else if (letter == 'r')
    rare();
  else if (letter == 'm')
    masked();
  else if (letter == 'o')
    ring();
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  const char letter = size ? *data : 0;
  pthread_t thread;
  free(cache);
  cache = malloc(1);
  descend(letter, 5);
  if (letter == 's')
    shallow();
  if (letter == 't' && pthread_create(&thread, NULL, in_a_thread, NULL) == 0)
    pthread_join(thread, NULL);
  // No input has allocated the block that this one loses.
  if (letter == 'p')
    early = NULL;
  return 0;
}
