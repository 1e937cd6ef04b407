// Every layout that the pass, the run-time and the Rust code share. Rust gets
// the offsets from print_layout.c at build time.
#ifndef BAYZZER_LAYOUT_H
#define BAYZZER_LAYOUT_H

#include <stdint.h>

// Raise with any change to a layout here or to a unit's description.
#define BAYZZER_FORMAT 1

#define BAYZZER_RECORD_SECTION "bayzzer_units"
#define BAYZZER_LABEL_SECTION "bayzzer_labels"
#define BAYZZER_RUNTIME_SECTION "bayzzer_runtime"

// Holds the number of the inherited descriptor of the probe map.
#define BAYZZER_MAP_VARIABLE "__BAYZZER_MAP_FD"

// Holds the libraries to open before the fork server starts, one on each line.
#define BAYZZER_OPEN_VARIABLE "__BAYZZER_OPEN"

// Set in a replay, to the exit code that counts as a crash, or else to -1. The
// run-time then prints the stack on that exit, and on each SIGURG.
#define BAYZZER_STACKS_VARIABLE "__BAYZZER_STACKS"

#define BAYZZER_RECORD_MAGIC 0x54494e555a594142ull // "BAYZUNIT"
#define BAYZZER_MAP_MAGIC 0x424f52505a594142ull    // "BAYZPROB"
#define BAYZZER_RECORD_ALIGNMENT 8

// Marks each memory access in a unit's bitcode with its number.
#define BAYZZER_ACCESS_METADATA "bayzzer.access"

// One for each translation unit. Its JSON description and its bitcode follow.
struct bayzzer_record {
  uint64_t magic;
  uint64_t format;
  uint64_t unit; // XXH64 of the description and the bitcode
  uint64_t description_size;
  uint64_t bitcode_size;
};

enum bayzzer_label_kind {
  BAYZZER_LABEL_ACCESS, // a signal in the code that follows is this site's
  BAYZZER_LABEL_CALL,   // so is a fault inside the call that follows
  BAYZZER_LABEL_END,    // the call is over
};
#define BAYZZER_LABEL_KIND_BITS 2

// Ties a machine address to a site. The linker drops it with its function.
struct __attribute__((packed)) bayzzer_label {
  int32_t code;    // relative to this field
  uint32_t access; // the access number, shifted left over the label's kind
  uint64_t unit;
};

#define BAYZZER_COUNT_BITS 20

// What a branch compared, while its probe was switched on.
struct bayzzer_comparison {
  uint64_t digest;     // of every difference; the low bits count them
  uint64_t difference; // the last
};

// What a unit's constructor hands to the run-time.
struct bayzzer_unit {
  uint64_t format;
  const struct bayzzer_record *record;
  uint8_t *hits;        // private memory until the run-time redirects it
  uint64_t probe_count; // the last ones are the two sides of each branch
  uint8_t *switches; // a byte for each branch; private and 0 until redirected
  struct bayzzer_comparison *comparisons; // one for each branch, or null
  uint64_t branch_count;
  uint64_t reporting; // one more than the number of an access that failed
  struct bayzzer_unit *next;                // the run-time's
  const struct bayzzer_label *labels_begin; // of the whole binary or library
  const struct bayzzer_label *labels_end;
};

enum bayzzer_outcome {
  BAYZZER_NO_CRASH,
  BAYZZER_CRASH_AT_SITE,
  BAYZZER_CRASH_ELSEWHERE,
};

#define BAYZZER_KIND_SIZE 48

// A triggered site is known by its unit plus its access number. That key is at
// its own remainder in a table; of two that collide, one is left out.
#define BAYZZER_KNOWN_COUNT 4096

// Where one unit's probes are in the map.
struct bayzzer_slot {
  uint64_t unit;
  uint64_t hits_offset;
  uint64_t probe_count;
  uint64_t switches_offset;
  uint64_t comparisons_offset;
};

// The start of the probe map. The plugin lays out the rest, so a new kind of
// probe is a new offset in the slot.
struct bayzzer_map {
  uint64_t magic;
  uint64_t format;
  uint64_t slots_offset; // slots are sorted by unit
  uint64_t slot_count;
  uint64_t known_offset;
  uint64_t outcome;
  uint64_t crash_unit;
  uint64_t crash_access;
  char crash_kind[BAYZZER_KIND_SIZE];
};

#endif
