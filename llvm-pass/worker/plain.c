// Memory and time for the worker, without ASan in between.
#define _GNU_SOURCE
#include "worker.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

void *(*__bayzzer_move)(void *, const void *, size_t);
void *(*__bayzzer_fill)(void *, int, size_t);
static int (*read_clock)(clockid_t, struct timespec *);

void __bayzzer_find_plain_functions(void) {
  void *library = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
  __bayzzer_move = dlsym(library, "memmove");
  __bayzzer_fill = dlsym(library, "memset");
  read_clock = dlsym(library, "clock_gettime");
}

uint64_t __bayzzer_now(void) {
  struct timespec time;
  read_clock(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000ull + time.tv_nsec;
}

void *__bayzzer_map(size_t size, bool is_shared) {
  const int kind = is_shared ? MAP_SHARED : MAP_PRIVATE;
  void *memory = (void *)syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                                 kind | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L);
  if (memory == MAP_FAILED)
    _exit(1);
  return memory;
}
