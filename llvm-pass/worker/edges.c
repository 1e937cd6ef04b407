// Reads AFL++'s counters of edges after each run. It remembers what it has seen
// only to spare the plugin the runs with nothing new: the plugin decides.
#include "worker.h"

__attribute__((weak)) extern uint8_t *__afl_area_ptr;
__attribute__((weak)) extern uint32_t __afl_final_loc, __afl_map_size;

typedef uint8_t bytes __attribute__((vector_size(16), may_alias));
typedef uint64_t words __attribute__((vector_size(16)));

enum {
  STRIDE = 4,            // in vectors; most have no count at all
  HASHED_SIZE = 1 << 16, // of AFL++'s modes that do not number their edges
  ENDINGS = BAYZZER_CUT + 1,
};

static size_t length; // in vectors
// Shared, so that the keeper can read what a dead runner has left.
static bytes *counts, *seen[ENDINGS], *seen_through;

void __bayzzer_prepare_edges(void) {
  const size_t size = __afl_final_loc ? __afl_final_loc + 1 : HASHED_SIZE;
  length = (size / sizeof(bytes) / STRIDE + 1) * STRIDE;
  // A library that is opened later counts beyond the end.
  counts = __bayzzer_map(size + BAYZZER_MOST_EDGES, true);
  for (int ending = 0; ending < ENDINGS; ++ending)
    seen[ending] = __bayzzer_map(length * sizeof(bytes), true);
  seen_through = __bayzzer_map(length * sizeof(bytes), true);
  __afl_area_ptr = (uint8_t *)counts;
  __afl_map_size = size;
}

void __bayzzer_clear_edges(void) {
  __bayzzer_fill(counts, 0, length * sizeof(bytes));
}

void __bayzzer_forget_edges(void) {
  for (int ending = 0; ending < ENDINGS; ++ending)
    __bayzzer_fill(seen[ending], 0, length * sizeof(bytes));
}

void __bayzzer_forget_edges_through(void) {
  __bayzzer_fill(seen_through, 0, length * sizeof(bytes));
}

static inline bool has_any(bytes vector) {
  return ((words)vector)[0] | ((words)vector)[1];
}

static inline bool is_empty_stride(const bytes *at) {
  return !has_any(at[0] | at[1] | at[2] | at[3]);
}

// A bit for each of AFL++'s classes: 1, 2, 3, and from 4, 8, 16, 32 and 128.
static inline bytes classes_of(bytes count) {
#define FROM(least, step) ((bytes)(count >= least) & step)
  return FROM(1, 1) + FROM(2, 1) + FROM(3, 2) + FROM(4, 4) + FROM(8, 8) +
         FROM(16, 16) + FROM(32, 32) + FROM(128, 64);
}

// As in AFL++, counts make no crash or time-out new.
static inline bytes bits_of(bytes count, enum bayzzer_ending ending) {
  return ending == BAYZZER_FINISHED ? classes_of(count) : (bytes)(count > 0);
}

static inline bool has_news(enum bayzzer_ending ending) {
  const bytes *known = seen[ending];
  bytes news = {0};
  for (size_t at = 0; at < length; at += STRIDE)
    if (!is_empty_stride(counts + at))
      for (size_t each = at; each < at + STRIDE; ++each)
        news |= bits_of(counts[each], ending) & ~known[each];
  return has_any(news);
}

// Says whether any of the edges is new among the runs through the watched
// probe.
static bool add_news_through(void) {
  bytes news = {0};
  for (size_t at = 0; at < length; at += STRIDE)
    if (!is_empty_stride(counts + at))
      for (size_t each = at; each < at + STRIDE; ++each) {
        const bytes taken = (bytes)(counts[each] > 0);
        news |= taken & ~seen_through[each];
        seen_through[each] |= taken;
      }
  return has_any(news);
}

static size_t list(enum bayzzer_ending ending, uint32_t *features,
                   size_t room) {
  size_t count = 0;
  for (size_t at = 0; at < length; ++at) {
    if (!has_any(counts[at]))
      continue;
    const bytes classes = classes_of(counts[at]);
    seen[ending][at] |= bits_of(counts[at], ending);
    for (size_t lane = 0; lane < sizeof(bytes) && count < room; ++lane)
      if (classes[lane])
        features[count++] = (at * sizeof(bytes) + lane) << BAYZZER_CLASS_BITS |
                            __builtin_ctz(classes[lane]);
  }
  return count;
}

size_t __bayzzer_take_edges(enum bayzzer_ending ending, bool always,
                            bool is_through, uint32_t *features, size_t room) {
  // AFL++ only marks the start of a run with it.
  counts[0][0] = 0;
  const bool is_new = ending == BAYZZER_FINISHED ? has_news(BAYZZER_FINISHED)
                                                 : has_news(ending);
  always |= is_through && ending == BAYZZER_FINISHED && add_news_through();
  const size_t count = always || is_new ? list(ending, features, room) : 0;
  __bayzzer_clear_edges();
  return count;
}
