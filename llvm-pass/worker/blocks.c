// Knows every block of the heap that is in use, whoever allocated it, so that a
// run's can be freed.
#define _GNU_SOURCE
#include "worker.h"

#include <stdlib.h>
#include <string.h>

__attribute__((weak)) size_t __sanitizer_get_allocated_size(const void *);
__attribute__((weak)) int __sanitizer_get_ownership(const void *);
// From glibc 2.32.
__attribute__((weak)) extern char __libc_single_threaded;

enum {
  MOST_BLOCKS = 1 << 20,
  FEWEST_PLACES = 1 << 10,
  // In ASan's header: how a block was allocated, and the value for malloc.
  KIND_BEFORE_BLOCK = 15,
  KIND_MASK = 3,
  BY_MALLOC = 1,
};

static struct blocks {
  uint64_t allocated;
  uint32_t count, mask;
  // A block is missing, or one that was to stay has been freed.
  bool is_lost, is_settled;
  uintptr_t all[MOST_BLOCKS];
  // A hash table of one more than an index into those. It grows in place.
  uint32_t places[2 * MOST_BLOCKS];
} *blocks;

static uint32_t home_of(uintptr_t block) {
  return (block * 0x9e3779b97f4a7c15 >> 40) & blocks->mask;
}

// Its place, or else the empty one where it belongs.
static uint32_t place_of(uintptr_t block) {
  uint32_t place = home_of(block);
  while (blocks->places[place] &&
         blocks->all[blocks->places[place] - 1] != block)
    place = (place + 1) & blocks->mask;
  return place;
}

static void resize(uint32_t size) {
  for (uint32_t place = 0; place <= blocks->mask; ++place)
    blocks->places[place] = 0;
  blocks->mask = size - 1;
  for (uint32_t index = 0; index < blocks->count; ++index)
    blocks->places[place_of(blocks->all[index])] = index + 1;
}

static bool can_note(void) {
  // Other threads would race with this one.
  if (!__libc_single_threaded)
    blocks->is_lost = true;
  return !blocks->is_lost;
}

static void on_allocation(const volatile void *block, size_t size) {
  blocks->allocated += size;
  if (blocks->count == MOST_BLOCKS)
    blocks->is_lost = true;
  if (!can_note())
    return;
  if (2 * blocks->count > blocks->mask)
    resize(2 * (blocks->mask + 1));
  blocks->places[place_of((uintptr_t)block)] = blocks->count + 1;
  blocks->all[blocks->count++] = (uintptr_t)block;
  // ASan holds no lock here, and a tick may never find a loop of allocations
  // outside it.
  __bayzzer_cut_if_overdue();
}

// Later entries move up, so that no search stops short of them.
static void empty(uint32_t hole) {
  const uint32_t mask = blocks->mask;
  for (uint32_t next = hole; blocks->places[next = (next + 1) & mask];) {
    const uint32_t home = home_of(blocks->all[blocks->places[next] - 1]);
    if (((next - home) & mask) >= ((next - hole) & mask)) {
      blocks->places[hole] = blocks->places[next];
      hole = next;
    }
  }
  blocks->places[hole] = 0;
}

static void on_free(const volatile void *block) {
  if (!can_note())
    return;
  const uint32_t place = place_of((uintptr_t)block);
  const uint32_t number = blocks->places[place];
  if (!number) {
    blocks->is_lost = blocks->is_settled;
    return;
  }
  empty(place);
  const uintptr_t last = blocks->all[--blocks->count];
  if (number <= blocks->count) {
    blocks->places[place_of(last)] = number;
    blocks->all[number - 1] = last;
  }
}

// From clang 19, a free can be called off. A block that was to stay is then
// only poisoned, which can be undone. The wrapper links with --wrap for this.
__attribute__((weak)) int __real__ZN11__sanitizer12RunFreeHooksEPv(void *);
int __wrap__ZN11__sanitizer12RunFreeHooksEPv(void *block) {
  const uintptr_t start = (uintptr_t)block;
  if (__clang_major__ >= 19 && __bayzzer_is_running && blocks &&
      blocks->is_settled && can_note() && !blocks->places[place_of(start)] &&
      __sanitizer_get_ownership(block)) {
    const size_t size = __sanitizer_get_allocated_size(block);
    if (*shadow_of(start) == FREED)
      __bayzzer_leave_check(__bayzzer_innermost_place(), 0, 0);
    if (size < LARGE_RANGE) {
      __bayzzer_fill(shadow_of(start), FREED, (size + GRANULE - 1) / GRANULE);
      return true;
    }
  }
  __attribute__((musttail)) return __real__ZN11__sanitizer12RunFreeHooksEPv(
      block);
}

// Before any constructor, when getenv does not work yet.
static void start(int count, char **arguments, char **variables) {
  (void)count, (void)arguments;
  static const char wanted[] = BAYZZER_WORKER_VARIABLE "=";
  while (*variables && strncmp(*variables, wanted, sizeof wanted - 1) != 0)
    ++variables;
  if (!*variables || !__sanitizer_install_malloc_and_free_hooks ||
      !&__libc_single_threaded)
    return;
  blocks = __bayzzer_map(sizeof *blocks, false);
  blocks->mask = FEWEST_PLACES - 1;
  __sanitizer_install_malloc_and_free_hooks(on_allocation, on_free);
}
static void (*const starter)(int, char **, char **)
    __attribute__((used, section(".preinit_array"))) = start;

static uint8_t *kind_of(uintptr_t block) {
  return (uint8_t *)block - KIND_BEFORE_BLOCK;
}

bool __bayzzer_settle_blocks(range_visitor *visit) {
  if (!blocks)
    return false;
  void *volatile sample = malloc(1);
  const bool is_as_known = blocks->count > 0 && (*kind_of((uintptr_t)sample) &
                                                 KIND_MASK) == BY_MALLOC;
  free(sample);
  if (!is_as_known || !can_note())
    return false;
  for (uint32_t index = 0; index < blocks->count; ++index) {
    const uintptr_t block = blocks->all[index];
    visit(block, block + __sanitizer_get_allocated_size((void *)block));
  }
  blocks->count = 0;
  resize(FEWEST_PLACES);
  blocks->is_settled = true;
  return true;
}

bool __bayzzer_can_free_blocks(void) { return can_note(); }

void __bayzzer_free_blocks(void) {
  for (uint32_t left = blocks->count; left > 0; --left) {
    const uintptr_t block = blocks->all[left - 1];
    // Or ASan would take it for a fault to free what new has allocated.
    *kind_of(block) = (*kind_of(block) & ~KIND_MASK) | BY_MALLOC;
    free((void *)block);
  }
}

uint64_t __bayzzer_take_allocated(void) {
  if (!blocks)
    return 0;
  const uint64_t allocated = blocks->allocated;
  blocks->allocated = 0;
  return allocated;
}
