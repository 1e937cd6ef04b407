// Each, chosen with -D, is a way in which a worker might lose a fault.
#define _GNU_SOURCE
#include "main.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

#define UNSEEN __attribute__((noinline, no_sanitize("coverage")))

char table[8];
volatile int sink;

static int is_worker(void) { return getenv("__BAYZZER_FOLDER") != NULL; }

#if defined(SLOW)
// No edge and no count tells the slow inputs from the others.
UNSEEN static void wait_for(int rounds) {
  for (long round = 0; round < rounds * 4000000L + 200; ++round)
    sink = round;
}

static void consume(const uint8_t *data, size_t size) {
  const int is_slow = data[0] % 32 == 7;
  wait_for(is_slow);
  sink = table[8 * is_slow]; // slow: global-buffer-overflow
}
#elif defined(HELD_UP)
// Edges that only the worker takes would get it distrusted.
#define BARE __attribute__((noinline, disable_sanitizer_instrumentation))

BARE static uint64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

BARE static void spin(uint64_t nanoseconds) {
  for (const uint64_t end = now() + nanoseconds; now() < end;)
    for (int round = 0; round < 1000; ++round)
      sink = round;
}

// Now and then a run takes no signal for a while, as if it had no core.
BARE static void consume(const uint8_t *data, size_t size) {
  if (now() % 997 || !getenv("__BAYZZER_FOLDER"))
    return;
  sigset_t all, before;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  const int log = open("held", O_WRONLY | O_CREAT | O_APPEND, 0600);
  sink = write(log, "(", 1);
  spin(3000000);
  sigprocmask(SIG_SETMASK, &before, NULL);
  spin(60000);
  sink = write(log, ")", 1);
  close(log);
}
#elif defined(CHURNING)
// Notes whether ASan still guards a block after 2 MiB of later frees.
int __asan_address_is_poisoned(const volatile void *address);

static void consume(const uint8_t *data, size_t size) {
  enum { BLOCK = 16 << 10 };
  char *volatile first = malloc(BLOCK), *volatile later;
  free(first);
  int is_guarded = 1;
  for (int round = 0; round < 128; ++round) {
    later = malloc(BLOCK);
    is_guarded &= __asan_address_is_poisoned(first);
    free(later);
  }
  // No edge may tell the worker from AFL++.
  const char *names[] = {"in-afl", "in-afl", "reused", "guarded"};
  mkdir(names[2 * is_worker() + is_guarded], 0700);
}
#elif defined(EXACT)
// Notes if ASan allows more than the input, or less. Half of all runs crash.
int __asan_address_is_poisoned(const volatile void *address);

UNSEEN static void check_bounds(const uint8_t *data, size_t size) {
  for (size_t at = 0; is_worker() && at < size + 256; ++at)
    if (__asan_address_is_poisoned(data + at) != (at >= size))
      mkdir("inexact", 0700);
}

static void consume(const uint8_t *data, size_t size) {
  check_bounds(data, size);
  sink = table[7 + size % 2];
}
#elif defined(LATE)
static void consume(const uint8_t *data, size_t size) {
  char *volatile first = malloc(60000), *volatile blocks[400];
  const int is_late = data[0] % 32 == 7;
  free(first);
  for (int index = 0; index < 400 * is_late; ++index)
    free(blocks[index] = malloc(60000));
  // Past the worker's quarantine, one of these is the first block again.
  for (int index = 0; index < 400 * is_late; ++index)
    blocks[index] = malloc(60000);
  if (is_late)
    sink = first[0]; // late: heap-use-after-free
  for (int index = 0; index < 400 * is_late; ++index)
    free(blocks[index]);
}
#else
static void misbehave(const uint8_t *data, size_t size) {
#if defined(SCRIBBLING)
  DIR *folder = opendir("/proc/self/fd");
  for (struct dirent *entry; (entry = readdir(folder));) {
    char path[300], name[100] = "";
    struct stat file;
    snprintf(path, sizeof path, "/proc/self/fd/%s", entry->d_name);
    if (readlink(path, name, sizeof name - 1) < 0 ||
        !strstr(name, "bayzzer-batch") || stat(path, &file) != 0)
      continue;
    uint8_t *bytes = mmap(NULL, file.st_size, PROT_WRITE, MAP_SHARED,
                          atoi(entry->d_name), 0);
    for (size_t index = 0; index < 1 << 16; ++index)
      bytes[index] = data[index % size];
    munmap(bytes, file.st_size);
    fclose(fopen("scribbled", "w"));
  }
  closedir(folder);
#elif defined(STALLING)
  if (is_worker() && unlink("stall") == 0)
    raise(SIGSTOP);
#elif defined(LYING)
  if (is_worker())
    table[8 + data[0] % 2] = 1;
#else
  if (!is_worker())
    return;
  FILE *log = fopen("ended", "a");
  fprintf(log, "%d\n", getpid());
  fclose(log);
#endif
#if defined(ALLOCATING)
  for (void *volatile block;; free(block))
    block = calloc(1, 4 << 20);
#elif defined(JUMPING)
  void (*volatile nowhere)(void) = (void (*)(void))(uintptr_t)data[0];
  nowhere();
#endif
}

static void consume(const uint8_t *data, size_t size) {
#ifndef LYING
  if (data[0] % 32 == 7)
#endif
    misbehave(data, size);
  if (size > 8 && access("armed", F_OK) == 0 && !memcmp(data, "password", 8))
    sink = table[8 + data[8] % 2]; // fault: global-buffer-overflow
}
#endif
