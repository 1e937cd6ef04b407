// Gives a harness many inputs from one file, as AFL++'s driver would from a
// file each. Making and removing those takes longer than most harnesses do.
#define _GNU_SOURCE
#include "worker.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

// In mapped memory, where LeakSanitizer seeks no pointers.
static struct bayzzer_kept_block *blocks;
static _Atomic uint64_t noted;

static void on_allocation(const volatile void *block, size_t size) {
  // To abort is to have the input run alone.
  if (size > (size_t)BAYZZER_ALLOCATION_LIMIT << 20)
    abort();
  const uint64_t index = noted++;
  if (index < BAYZZER_MOST_KEPT_BLOCKS)
    blocks[index].address = (uintptr_t)block;
}

static void on_free(const volatile void *block) { (void)block; }

// Drops the freed ones among the blocks after the `kept` first. Returns how
// many are left in all.
static uint64_t keep_unfreed(uint64_t kept, uint64_t input) {
  const uint64_t end = noted;
  for (uint64_t index = kept; index < end && index < BAYZZER_MOST_KEPT_BLOCKS;
       ++index) {
    const uintptr_t address = blocks[index].address;
    if (*shadow_of(address) != FREED)
      blocks[kept++] = (struct bayzzer_kept_block){address, input};
  }
  noted = kept;
  return kept;
}

static void append_blocks(const char *path, uint64_t count) {
  const int file = open(path, O_WRONLY | O_APPEND);
  // Without them, the search for a leak's input only takes longer.
  (void)!syscall(SYS_write, file, blocks, count * sizeof *blocks);
  close(file);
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
      !__bayzzer_find_shadow())
    abort();
  struct bayzzer_bundle *bundle =
      mmap(NULL, found.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  uint8_t *data = malloc(BAYZZER_LARGEST_INPUT);
  if (bundle == MAP_FAILED || !data)
    abort();
  blocks = __bayzzer_map(BAYZZER_MOST_KEPT_BLOCKS * sizeof *blocks, false);
  if (bundle->watches_heap)
    __sanitizer_install_malloc_and_free_hooks(on_allocation, on_free);
  __asan_poison_memory_region(data, BAYZZER_LARGEST_INPUT);
  __bayzzer_find_plain_functions();
  const uint64_t deadline = __bayzzer_now() + bundle->budget;
  const uint64_t count = bundle->count;
  const uint8_t *next = (const uint8_t *)(bundle + 1);
  uint64_t begun = 0, kept = 0;
  do {
    uint32_t size;
    memcpy(&size, next, sizeof size);
    __asan_unpoison_memory_region(data, size);
    memcpy(data, next + sizeof size, size);
    bundle->begun = ++begun;
    __bayzzer_harness(data, size);
    kept = keep_unfreed(kept, begun - 1);
    __asan_poison_memory_region(data, size);
    next += sizeof size + size;
  } while (begun < count && __bayzzer_now() < deadline);
  // The harness may have written anything there.
  bundle->begun = begun;
  append_blocks(path, kept);
  free(data);
}
