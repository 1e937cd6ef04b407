// Reads AFL++'s counters of edges after each run. It remembers what it has seen
// only to spare the plugin the runs with nothing new: the plugin decides.
#include "worker.h"

__attribute__((weak)) extern uint8_t *__afl_area_ptr;
__attribute__((weak)) extern uint32_t __afl_final_loc, __afl_map_size;

#if defined(__x86_64__)
#define WITH_WIDE_VECTORS __attribute__((target("avx2")))
#define HAS_WIDE_VECTORS __builtin_cpu_supports("avx2")
#else
#define WITH_WIDE_VECTORS
#define HAS_WIDE_VECTORS false
#endif

// The functions that pass these are all inlined.
#pragma clang diagnostic ignored "-Wpsabi"
#define INLINE __attribute__((always_inline)) static inline
typedef uint8_t bytes __attribute__((vector_size(32), may_alias));
typedef uint64_t words __attribute__((vector_size(32)));

enum {
  STRIDE = 2,            // in vectors; most have no count at all
  HASHED_SIZE = 1 << 16, // of AFL++'s modes that do not number their edges
  ENDINGS = BAYZZER_CUT + 1,
};

static size_t length; // in vectors
// Shared, so that the keeper can read what a dead runner has left.
static bytes *counts, *seen[ENDINGS], *seen_through;
// The last run's strides that had a count, and where each was.
static bytes *taken;
static uint32_t *taken_at;

void __bayzzer_prepare_edges(void) {
  const size_t size = __afl_final_loc ? __afl_final_loc + 1 : HASHED_SIZE;
  length = (size / sizeof(bytes) / STRIDE + 1) * STRIDE;
  // A library that is opened later counts beyond the end.
  counts = __bayzzer_map(size + BAYZZER_MOST_EDGES, true);
  for (int ending = 0; ending < ENDINGS; ++ending)
    seen[ending] = __bayzzer_map(length * sizeof(bytes), true);
  seen_through = __bayzzer_map(length * sizeof(bytes), true);
  taken = __bayzzer_map(length * sizeof(bytes), false);
  taken_at = __bayzzer_map(length * sizeof *taken_at, false);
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

INLINE bool has_any(bytes vector) {
  const words all = (words)vector;
  return all[0] | all[1] | all[2] | all[3];
}

// A bit for each of AFL++'s classes: 1, 2, 3, and from 4, 8, 16, 32 and 128.
INLINE bytes classes_of(bytes count) {
#define FROM(least, step) ((bytes)(count >= least) & step)
  return FROM(1, 1) + FROM(2, 1) + FROM(3, 2) + FROM(4, 4) + FROM(8, 8) +
         FROM(16, 16) + FROM(32, 32) + FROM(128, 64);
}

// As in AFL++, counts make no crash or time-out new.
INLINE bytes bits_of(bytes count, enum bayzzer_ending ending) {
  return ending == BAYZZER_FINISHED ? classes_of(count) : (bytes)(count > 0);
}

// Returns how many vectors it has moved to `taken`.
INLINE size_t take_counts(void) {
  // Or each store of bytes would have these read again.
  bytes *const from = counts, *const to = taken;
  uint32_t *const origins = taken_at;
  size_t count = 0;
  for (size_t at = 0, end = length; at < end; at += STRIDE)
    if (has_any(from[at] | from[at + 1]))
      for (size_t each = 0; each < STRIDE; ++each, ++count) {
        origins[count] = at + each;
        to[count] = from[at + each];
        from[at + each] = (bytes){0};
      }
  return count;
}

INLINE bool has_news(enum bayzzer_ending ending, size_t vectors) {
  bytes news = {0};
  for (size_t at = 0; at < vectors; ++at)
    news |= bits_of(taken[at], ending) & ~seen[ending][taken_at[at]];
  return has_any(news);
}

// Says whether any of the edges is new among the runs through the watched
// probe.
INLINE bool add_news_through(size_t vectors) {
  bytes news = {0};
  for (size_t at = 0; at < vectors; ++at) {
    const bytes edges = (bytes)(taken[at] > 0);
    news |= edges & ~seen_through[taken_at[at]];
    seen_through[taken_at[at]] |= edges;
  }
  return has_any(news);
}

INLINE size_t list(enum bayzzer_ending ending, size_t vectors,
                   uint32_t *features, size_t room) {
  size_t count = 0;
  for (size_t at = 0; at < vectors; ++at) {
    const words classes = (words)classes_of(taken[at]);
    seen[ending][taken_at[at]] |= bits_of(taken[at], ending);
    // Each byte has one bit at most, whose place in the map is the feature.
    for (size_t word = 0; word < sizeof(words) / 8; ++word)
      for (uint64_t bits = classes[word]; bits && count < room;
           bits &= bits - 1)
        features[count++] = (taken_at[at] * sizeof(bytes) + word * 8) * 8 +
                            __builtin_ctzll(bits);
  }
  return count;
}
_Static_assert(BAYZZER_CLASS_BITS == 3, "a class is a bit of a byte");

INLINE size_t take(enum bayzzer_ending ending, bool always, bool is_through,
                   uint32_t *features, size_t room) {
  // AFL++ only marks the start of a run with it.
  counts[0][0] = 0;
  const size_t vectors = take_counts();
  always |=
      is_through && ending == BAYZZER_FINISHED && add_news_through(vectors);
  return always || has_news(ending, vectors)
             ? list(ending, vectors, features, room)
             : 0;
}

WITH_WIDE_VECTORS static size_t take_widely(enum bayzzer_ending ending,
                                            bool always, bool is_through,
                                            uint32_t *features, size_t room) {
  return take(ending, always, is_through, features, room);
}

size_t __bayzzer_take_edges(enum bayzzer_ending ending, bool always,
                            bool is_through, uint32_t *features, size_t room) {
  return HAS_WIDE_VECTORS
             ? take_widely(ending, always, is_through, features, room)
             : take(ending, always, is_through, features, room);
}
