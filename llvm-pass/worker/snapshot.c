// Puts memory back as it was before the first run: the variables of the program
// and of every library, the C library's too; the heap's blocks; and the stack.
// That also undoes locks, atexit, getopt, streams and the locale.
//
// A large range is copied only where it has been written. The runner is a fork,
// so those are the pages that it no longer shares with the keeper.
#define _GNU_SOURCE
#include "worker.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
  MOST_PIECES = 1 << 17,
  MOST_LARGE = 1 << 8,
  MOST_COPIED = 48 << 20, // not counting pages of zeros
  DEEPEST_STACK = 16 << 20,
  PAGES_AT_ONCE = 1024,
};

// In an entry of /proc/self/pagemap.
#define IS_SWAPPED (1ull << 62)
#define IS_SHARED (1ull << 61)
#define IS_EXCLUSIVE (1ull << 56)

// Its copy is followed by that of its shadow.
struct piece {
  uintptr_t start, end;
  const uint8_t *copy; // null for zeros without poison
};

static struct snapshot {
  uintptr_t page, stack_floor;
  bool is_too_large;
  int pagemap;
  long page_faults;
  size_t copied, hot_count, large_count, page_count;
  // Each has its pages in a row.
  struct large {
    uintptr_t start;
    size_t first, count;
  } large[MOST_LARGE];
  struct piece hot[MOST_PIECES];   // these are copied back
  struct piece pages[MOST_PIECES]; // emptied as they become hot
  uint64_t entries[PAGES_AT_ONCE];
  uint8_t copies[MOST_COPIED];
} *snapshot;

static size_t shadow_size(struct piece piece) {
  return shadow_of(piece.end - 1) - shadow_of(piece.start) + 1;
}

static bool are_zeros(const void *start, size_t size) {
  uint8_t all = 0;
  for (size_t at = 0; at < size; ++at)
    all |= ((const uint8_t *)start)[at];
  return !all;
}

static void add_piece(struct piece *pieces, size_t *count, uintptr_t start,
                      uintptr_t end) {
  struct piece piece = {start, end, NULL};
  const size_t size = end - start, all = size + shadow_size(piece);
  if (*count == MOST_PIECES || all > MOST_COPIED - snapshot->copied) {
    snapshot->is_too_large = true;
    return;
  }
  if (!are_zeros((void *)start, size) ||
      !are_zeros(shadow_of(start), all - size)) {
    uint8_t *copy = snapshot->copies + snapshot->copied;
    __bayzzer_move(copy, (void *)start, size);
    __bayzzer_move(copy + size, shadow_of(start), all - size);
    snapshot->copied += all;
    piece.copy = copy;
  }
  pieces[(*count)++] = piece;
}

static void add_range(uintptr_t start, uintptr_t end) {
  const uintptr_t page = snapshot->page, first = start - start % page;
  if (end - start < LARGE_RANGE || snapshot->large_count == MOST_LARGE) {
    if (start < end)
      add_piece(snapshot->hot, &snapshot->hot_count, start, end);
    return;
  }
  // A huge page would count as written all over.
  syscall(SYS_madvise, first, end - first, MADV_NOHUGEPAGE);
  const size_t before = snapshot->page_count;
  for (uintptr_t at = first; at < end && !snapshot->is_too_large; at += page)
    add_piece(snapshot->pages, &snapshot->page_count, at < start ? start : at,
              at + page < end ? at + page : end);
  snapshot->large[snapshot->large_count++] =
      (struct large){first, before, snapshot->page_count - before};
}

__attribute__((noinline)) bool __bayzzer_take_snapshot(void) {
  const uintptr_t floor = (uintptr_t)__builtin_frame_address(0);
  snapshot = __bayzzer_map(sizeof *snapshot, false);
  snapshot->page = getpagesize();
  snapshot->stack_floor = floor;
  if (!__bayzzer_is_on_stack(floor) || !__bayzzer_settle_blocks(add_range))
    return false;
  add_range(floor, __bayzzer_stack_top);
  __bayzzer_visit_variables(add_range);
  return !snapshot->is_too_large;
}

uintptr_t __bayzzer_stack_floor(void) { return snapshot->stack_floor; }

bool __bayzzer_is_on_stack(uintptr_t address) {
  return __bayzzer_stack_top - address < DEEPEST_STACK;
}

void __bayzzer_begin_tracking(void) {
  if (snapshot)
    snapshot->pagemap = __bayzzer_keep_descriptor(
        syscall(SYS_openat, AT_FDCWD, "/proc/self/pagemap", O_RDONLY));
}

static void heat(struct piece *page) {
  if (snapshot->hot_count == MOST_PIECES)
    _exit(0);
  snapshot->hot[snapshot->hot_count++] = *page;
  page->end = 0;
}

static void find_written_pages(const struct large *range) {
  for (size_t done = 0; done < range->count; done += PAGES_AT_ONCE) {
    const size_t left = range->count - done;
    const size_t count = left < PAGES_AT_ONCE ? left : PAGES_AT_ONCE;
    const long size = count * sizeof *snapshot->entries;
    const uint64_t first = range->start / snapshot->page + done;
    // Where the kernel does not tell, a fork is cheaper than copying all.
    if (syscall(SYS_pread64, snapshot->pagemap, snapshot->entries, size,
                first * sizeof *snapshot->entries) != size)
      _exit(0);
    for (size_t index = 0; index < count; ++index) {
      const uint64_t entry = snapshot->entries[index];
      if (entry & (IS_EXCLUSIVE | IS_SWAPPED) && !(entry & IS_SHARED) &&
          snapshot->pages[range->first + done + index].end)
        heat(&snapshot->pages[range->first + done + index]);
    }
  }
}

void __bayzzer_restore_memory(uintptr_t deepest) {
  // The first write to a page is a fault, so without one there is no new page.
  struct rusage usage;
  syscall(SYS_getrusage, RUSAGE_THREAD, &usage);
  const long page_faults = usage.ru_minflt + usage.ru_majflt;
  for (size_t index = 0;
       page_faults != snapshot->page_faults && index < snapshot->large_count;
       ++index)
    find_written_pages(&snapshot->large[index]);
  snapshot->page_faults = page_faults;

  // The frames that were left have not taken their poison away.
  if (deepest < snapshot->stack_floor)
    __bayzzer_fill(shadow_of(deepest), 0,
                   shadow_of(snapshot->stack_floor) - shadow_of(deepest));
  for (size_t index = 0; index < snapshot->hot_count; ++index) {
    const struct piece piece = snapshot->hot[index];
    const size_t size = piece.end - piece.start;
    if (piece.copy) {
      __bayzzer_move((void *)piece.start, piece.copy, size);
      __bayzzer_move(shadow_of(piece.start), piece.copy + size,
                     shadow_size(piece));
    } else {
      __bayzzer_fill((void *)piece.start, 0, size);
      __bayzzer_fill(shadow_of(piece.start), 0, shadow_size(piece));
    }
  }
}
