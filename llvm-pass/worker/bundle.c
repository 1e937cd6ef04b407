// Gives a harness many inputs from one file, as AFL++'s driver would from a
// file each. Making and removing those takes longer than most harnesses do.
#define _GNU_SOURCE
#include "worker.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static _Atomic int64_t blocks;

// To abort is to have the input run alone.
static void on_allocation(const volatile void *block, size_t size) {
  (void)block;
  ++blocks;
  if (size > (size_t)BAYZZER_ALLOCATION_LIMIT << 20)
    abort();
}

static void on_free(const volatile void *block) {
  (void)block;
  --blocks;
}

void __bayzzer_run_bundle(void) {
  const char *path = getenv(BAYZZER_BUNDLE_VARIABLE);
  if (!path)
    return;
  const int file = open(path, O_RDWR);
  // A program that the harness starts has inputs of its own.
  unsetenv(BAYZZER_BUNDLE_VARIABLE);
  struct stat found;
  if (fstat(file, &found) != 0 || !&__bayzzer_harness ||
      !__asan_unpoison_memory_region)
    abort();
  struct bayzzer_bundle *bundle =
      mmap(NULL, found.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  uint8_t *data = malloc(BAYZZER_LARGEST_INPUT);
  if (bundle == MAP_FAILED || !data)
    abort();
  if (bundle->watches_heap)
    __sanitizer_install_malloc_and_free_hooks(on_allocation, on_free);
  __asan_poison_memory_region(data, BAYZZER_LARGEST_INPUT);
  __bayzzer_find_plain_functions();
  const uint64_t deadline = __bayzzer_now() + bundle->budget;
  const uint64_t count = bundle->count;
  const uint8_t *next = bundle->has_kept_blocks + count;
  uint64_t begun = 0;
  do {
    uint32_t size;
    memcpy(&size, next, sizeof size);
    __asan_unpoison_memory_region(data, size);
    memcpy(data, next + sizeof size, size);
    bundle->begun = ++begun;
    const int64_t before = blocks;
    __bayzzer_harness(data, size);
    bundle->has_kept_blocks[begun - 1] = blocks > before;
    __asan_poison_memory_region(data, size);
    next += sizeof size + size;
  } while (begun < count && __bayzzer_now() < deadline);
  // The harness may have written anything there.
  bundle->begun = begun;
  free(data);
}
