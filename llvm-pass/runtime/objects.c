// Finds the object around an address, from the poisoned bytes that
// AddressSanitizer keeps on both sides of it. That works alike for the heap,
// the stack and globals, and takes no lock but for objects of megabytes.
#include "shadow.h"

#include <stddef.h>
#include <sys/auxv.h>

// Weak, for a program linked with -fno-sanitize=address.
__attribute__((weak)) void __asan_get_shadow_mapping(size_t *scale,
                                                     size_t *offset);
__attribute__((weak)) const char *
__asan_locate_address(void *address, char *name, size_t name_size, void **start,
                      size_t *size);

enum {
  STRIDE = 8 * GRANULE,   // the bytes that one word of shadow describes
  REACH = 1 << 20,        // for an end that is further away, ASan is asked
  WORTH_REMEMBERING = 16, // in strides
  REMEMBERED = 8,
  PAGE = 4096,
  FOREIGN_PAGES = 64,
};

uintptr_t __bayzzer_shadow_offset, __bayzzer_stack_top;
static uintptr_t memory_end;

// Loops come back to a few large objects, which are slow to measure.
static struct bayzzer_object remembered[REMEMBERED];
static unsigned next_remembered;
// It is slower still to learn that ASan has no object there, as in the C
// library's tables.
static uintptr_t foreign_pages[FOREIGN_PAGES];

bool __bayzzer_find_shadow(void) {
  size_t scale = 0, offset = 0;
  if (__asan_get_shadow_mapping)
    __asan_get_shadow_mapping(&scale, &offset);
  __bayzzer_shadow_offset = offset;
  __bayzzer_stack_top = getauxval(AT_EXECFN);
  memory_end = (uintptr_t)2 << (63 - __builtin_clzl(__bayzzer_stack_top));
  return 1 << scale == GRANULE;
}

// The shadow lies in the middle of the address space, and has none of its own.
// A wild pointer must fault in the program, and not here.
static bool has_shadow_around(uintptr_t address) {
  const uintptr_t margin = REACH + 2 * STRIDE;
  return (address > margin && address < __bayzzer_shadow_offset - margin) ||
         (address > (uintptr_t)shadow_of(memory_end) + margin &&
          address < memory_end - 2 * STRIDE);
}

static bool is_clear_stride(uintptr_t address) {
  return address % STRIDE == 0 && *(const uint64_t *)shadow_of(address) == 0;
}

// 0 if there is none in reach.
static uintptr_t end_after(uintptr_t address) {
  const uintptr_t top =
      address < __bayzzer_stack_top ? __bayzzer_stack_top : memory_end - STRIDE;
  const uintptr_t limit = address + REACH < top ? address + REACH : top;
  for (uintptr_t at = address - address % GRANULE; at < limit;) {
    const int8_t good = *shadow_of(at);
    if (good != 0)
      return good > 0 ? at + good : at;
    at += is_clear_stride(at) ? STRIDE : GRANULE;
  }
  return 0;
}

static uintptr_t start_before(uintptr_t address) {
  for (uintptr_t at = address - address % GRANULE; at + REACH > address;) {
    if (*shadow_of(at - GRANULE) != 0)
      return at;
    at -= is_clear_stride(at - STRIDE) ? STRIDE : GRANULE;
  }
  return 0;
}

static enum bayzzer_region region_by(uintptr_t redzone) {
  switch ((uint8_t)*shadow_of(redzone)) {
  case 0xfa:
  case 0xfc: // a container's spare capacity
    return BAYZZER_HEAP;
  case 0xf1:
  case 0xf2:
  case 0xf3:
  case 0xca: // beside alloca
  case 0xcb:
    return BAYZZER_STACK;
  case 0xf9:
    return BAYZZER_GLOBAL;
  default:
    return BAYZZER_OTHER_REGION;
  }
}

static bool still_stands(const struct bayzzer_object *object) {
  return has_shadow_around(object->end) && is_poisoned(object->end) &&
         !is_poisoned(object->end - 1) &&
         (!object->has_start ||
          (has_shadow_around(object->start) && is_poisoned(object->start - 1) &&
           !is_poisoned(object->start)));
}

// Slower than the shadow of all but the largest objects.
static bool ask_asan(uintptr_t address, struct bayzzer_object *object) {
  void *start = NULL;
  size_t size = 0;
  const char *kind =
      __asan_locate_address
          ? __asan_locate_address((void *)address, NULL, 0, &start, &size)
          : "";
  // It names the nearest object, which need not hold the address.
  if (address - (uintptr_t)start >= size)
    return false;
  *object =
      (struct bayzzer_object){(uintptr_t)start, (uintptr_t)start + size, true,
                              kind[0] == 'h'   ? BAYZZER_HEAP
                              : kind[0] == 's' ? BAYZZER_STACK
                                               : BAYZZER_GLOBAL};
  remembered[next_remembered++ % REMEMBERED] = *object;
  return true;
}

bool __bayzzer_find_object(uintptr_t address, struct bayzzer_object *object,
                           uint64_t *work) {
  uintptr_t *foreign = &foreign_pages[address / PAGE % FOREIGN_PAGES];
  if (!has_shadow_around(address) || is_poisoned(address) ||
      *foreign == address / PAGE)
    return false;
  for (size_t index = 0; index < REMEMBERED; ++index) {
    if (address < remembered[index].start || address >= remembered[index].end)
      continue;
    // A copy, since another thread may replace it.
    *object = remembered[index];
    if (still_stands(object))
      return true;
    remembered[index].end = 0;
  }
  const uintptr_t end = end_after(address);
  // No red zone follows on the stack, so ASan would search it in vain.
  if (!end && __bayzzer_stack_top - address < REACH)
    return false;
  const uintptr_t start = end ? start_before(address) : 0;
  const uint64_t strides = (start ? end - start : REACH) / STRIDE;
  *work += strides / WORTH_REMEMBERING;
  if (!start && ask_asan(address, object))
    return true;
  const enum bayzzer_region region =
      end ? region_by((end + GRANULE - 1) / GRANULE * GRANULE)
          : BAYZZER_OTHER_REGION;
  const bool has_start = start && region_by(start - 1) == region;
  // Memory that ASan does not manage may lie before one of its objects.
  if (!end ||
      (!has_start && (region == BAYZZER_HEAP || region == BAYZZER_STACK))) {
    if (!start)
      *foreign = address / PAGE;
    return false;
  }
  *object = (struct bayzzer_object){start ? start : address - REACH, end,
                                    has_start, region};
  if (strides >= WORTH_REMEMBERING)
    remembered[next_remembered++ % REMEMBERED] = *object;
  return true;
}
