// ASan maps new pages for each large block, and unmaps them and their shadow
// when it leaves the quarantine. Their faults may take most of a run's time, so
// the worker hands it pages that it has used before, or else huge ones.
// These wrap ASan's own system calls: see toolchain/compiler.rs.
#define _GNU_SOURCE
#include "worker.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAP _ZN11__sanitizer13internal_mmapEPvmiiiy
#define UNMAP _ZN11__sanitizer15internal_munmapEPvm
#define ADVISE _ZN11__sanitizer16internal_madviseEmmi
#define JOIN(left, right) left##right
#define REAL(name) JOIN(__real_, name)
#define WRAPPER(name) JOIN(__wrap_, name)

__attribute__((weak)) void *REAL(MAP)(void *, size_t, int, int, int, uint64_t);
__attribute__((weak)) size_t REAL(UNMAP)(void *, size_t);
__attribute__((weak)) int REAL(ADVISE)(uintptr_t, size_t, int);
__attribute__((weak)) extern char __libc_single_threaded;

enum {
  SMALLEST = 128 << 10, // ASan has free lists for smaller blocks
  SLOT_SIZE = (1 << 20) + BAYZZER_LARGEST_PAGE,
  SLOTS = 48,
  HUGE_PAGE = 2 << 20,
  MOST_IN_HUGE_PAGES = 64 << 20, // of a block, which may be sparsely used
};

static struct pool {
  _Alignas(BAYZZER_LARGEST_PAGE) uint8_t slots[SLOTS][SLOT_SIZE];
  size_t sizes[SLOTS]; // 0 while it is free
  size_t used[SLOTS];  // how much of it may not be zeros
} *pool;

void __bayzzer_prepare_mappings(void) {
  if (&__libc_single_threaded)
    pool = __bayzzer_map(sizeof *pool, false);
}

// Null if none is free.
static void *take_slot(size_t size) {
  for (size_t slot = 0; slot < SLOTS; ++slot) {
    if (pool->sizes[slot])
      continue;
    const size_t used = pool->used[slot];
    __bayzzer_fill(pool->slots[slot], 0, size < used ? size : used);
    pool->sizes[slot] = size;
    pool->used[slot] = size < used ? used : size;
    return pool->slots[slot];
  }
  return NULL;
}

// Not for the start, where ASan writes to every block.
static void ask_for_huge_pages(uint8_t *start, size_t size) {
  syscall(SYS_madvise, start + SMALLEST,
          (size < MOST_IN_HUGE_PAGES ? size : MOST_IN_HUGE_PAGES) - SMALLEST,
          MADV_HUGEPAGE);
}

void *WRAPPER(MAP)(void *address, size_t size, int access, int flags, int file,
                   uint64_t offset) {
  const bool is_block = __bayzzer_is_running && pool &&
                        __libc_single_threaded && !address && size > SMALLEST &&
                        access == (PROT_READ | PROT_WRITE) &&
                        flags == (MAP_PRIVATE | MAP_ANONYMOUS);
  void *start = is_block && size <= SLOT_SIZE ? take_slot(size) : NULL;
  if (!start)
    start = REAL(MAP)(address, size, access, flags, file, offset);
  // An error is a small negative number.
  if (is_block && size > HUGE_PAGE && (intptr_t)start > 0)
    ask_for_huge_pages(start, size);
  return start;
}

size_t WRAPPER(UNMAP)(void *address, size_t size) {
  const size_t offset = (uintptr_t)address - (uintptr_t)pool;
  if (!pool || offset >= sizeof pool->slots)
    return REAL(UNMAP)(address, size);
  if (offset % SLOT_SIZE == 0 && size == pool->sizes[offset / SLOT_SIZE])
    pool->sizes[offset / SLOT_SIZE] = 0;
  return 0;
}

int WRAPPER(ADVISE)(uintptr_t address, size_t size, int advice) {
  const bool is_pools =
      pool && address - (uintptr_t)shadow_of((uintptr_t)pool) <
                  sizeof pool->slots / GRANULE;
  return is_pools ? 0 : REAL(ADVISE)(address, size, advice);
}
