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
#define BAYZZER_WORKER_SECTION "bayzzer_worker"

// Holds the number of the inherited descriptor of the probe map.
#define BAYZZER_MAP_VARIABLE "__BAYZZER_MAP_FD"

// Holds the libraries to open before the fork server starts, one on each line.
#define BAYZZER_OPEN_VARIABLE "__BAYZZER_OPEN"

// Set in a replay, to the exit code that counts as a crash, or else to -1. The
// run-time then prints the stack on that exit, and on each SIGURG.
#define BAYZZER_STACKS_VARIABLE "__BAYZZER_STACKS"

// Set in a replay of an uncaught exception. As the program dies, ASan then says
// where that was allocated.
#define BAYZZER_THROWER_VARIABLE "__BAYZZER_THROWER"

// Names a file for the run-time to give to a harness, in the driver's place.
#define BAYZZER_WHOLE_INPUT_VARIABLE "__BAYZZER_WHOLE_INPUT"

// Names the file of a bayzzer_bundle.
#define BAYZZER_BUNDLE_VARIABLE "__BAYZZER_BUNDLE"

// Holds the descriptor of a socket, in the process that runs a harness's own
// mutator.
#define BAYZZER_MUTATOR_VARIABLE "__BAYZZER_MUTATOR_FD"

// In the worker, this holds the descriptors of its socket and of its batch.
#define BAYZZER_WORKER_VARIABLE "__BAYZZER_WORKER"
// The file that it writes each input to, and the folder that was made for it.
#define BAYZZER_INPUT_VARIABLE "__BAYZZER_INPUT"
#define BAYZZER_FOLDER_VARIABLE "__BAYZZER_FOLDER"
// If this is set, a crash's place stands for its kind and its whole stack.
#define BAYZZER_SIGNATURES_VARIABLE "__BAYZZER_SIGNATURES"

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
// The kind of a crash at an assertion, a division or one of UBSan's checks.
#define BAYZZER_FAILED_CHECK "failed-check"

// Where one unit's probes are in the map.
struct bayzzer_slot {
  uint64_t unit;
  uint64_t hits_offset;
  uint64_t probe_count;
  uint64_t switches_offset;
  uint64_t comparisons_offset;
};

// The start of the probe map. The plugin lays out the rest.
struct bayzzer_map {
  uint64_t magic;
  uint64_t format;
  uint64_t slots_offset; // slots are sorted by unit
  uint64_t slot_count;
  uint64_t no_offset; // all ones: binaries of earlier releases read one here
  uint64_t outcome;
  uint64_t crash_unit;
  uint64_t crash_access;
  char crash_kind[BAYZZER_KIND_SIZE];
};

// Gauges and the log of comparisons are an addition that either side may lack:
// they fill the last BAYZZER_GAUGE_SPACE bytes of the map if their magic word
// is there.
#define BAYZZER_GAUGE_MAGIC 0x315541475a594142ull // "BAYZGAU1"
#define BAYZZER_GAUGE_SPACE (1 << 20)
#define BAYZZER_GAUGE_SWITCHES (1 << 16)
#define BAYZZER_MOST_READINGS 4096
#define BAYZZER_MOST_ALLOWANCE 17

#if defined(__x86_64__)
#define BAYZZER_LARGEST_PAGE (1 << 12)
#else
#define BAYZZER_LARGEST_PAGE (1 << 16)
#endif

// As a length: up to the zero that ends the string.
#define BAYZZER_STRING_LENGTH UINT64_MAX
// As a length: in place of an address comes a check's margin.
#define BAYZZER_MARGIN (UINT64_MAX - 1)
#define BAYZZER_UNKNOWN_ROOM UINT64_MAX

enum bayzzer_region {
  BAYZZER_OTHER_REGION, // the program has poisoned the bytes after it
  BAYZZER_HEAP,
  BAYZZER_STACK,
  BAYZZER_GLOBAL,
  BAYZZER_CHECK, // no object: the room is one less than a margin
};

// The access of one run that came nearest to one end of its object.
struct bayzzer_headroom {
  uint64_t room;   // the bytes between them
  uint64_t size;   // of the object; 0 if its start is not known
  uint64_t length; // of the access
  uint64_t region;
};

struct bayzzer_reading {
  uint64_t unit;
  uint64_t operand; // twice the access number, plus one for a second buffer
  uint64_t work;    // about one for each access
  struct bayzzer_headroom to_end, to_start;
};

// In a branch's switch. With any other value but 0, nothing is logged.
#define BAYZZER_LOG_NEW_STRINGS 2
#define BAYZZER_LOG_ALL 3

#define BAYZZER_MOST_LOGGED 1024
#define BAYZZER_OPERAND_SIZE 48
#define BAYZZER_SEEN_BITS (1 << 14)

enum bayzzer_operands {
  BAYZZER_NUMBERS,
  BAYZZER_NUMBER_AND_CONSTANT,
  BAYZZER_NUMBER_AND_CASES, // a switch's value, and a table
  BAYZZER_BYTES,
  BAYZZER_STRINGS,
};

// A condition with "and" or "or" is logged as its parts, and then its end.
enum bayzzer_role { BAYZZER_WHOLE, BAYZZER_PART, BAYZZER_END };

// Of the left operand to the right. A condition may be the opposite.
enum bayzzer_relation {
  BAYZZER_EQUAL,
  BAYZZER_BELOW,
  BAYZZER_ABOVE,
  BAYZZER_LESS, // these two are signed
  BAYZZER_GREATER,
};

// What the pass knows of a comparison. It is passed as one word.
struct bayzzer_form {
  uint8_t operands, role, relation;
  uint8_t bits; // of each number
  uint32_t line;
};

struct bayzzer_logged {
  uint64_t place; // of the branch's switch in the map
  struct bayzzer_form form;
  uint64_t holds; // for a switch: whether it took the wanted way
  uint64_t left_size, right_size;
  uint8_t left[BAYZZER_OPERAND_SIZE], right[BAYZZER_OPERAND_SIZE];
};

struct bayzzer_log {
  uint64_t way; // which way of a switch is wanted; 0 is its default
  uint64_t most, count;
  uint8_t seen[BAYZZER_SEEN_BITS / 8]; // by a hash of each pair of strings
  struct bayzzer_logged entries[BAYZZER_MOST_LOGGED];
};

struct bayzzer_gauges {
  // A gauge's switch is at the remainder of its unit plus its access number.
  // While that holds the allowance n, it is on for 2 to the n of work.
  uint8_t switches[BAYZZER_GAUGE_SWITCHES];
  uint64_t magic;
  uint64_t is_in_use; // by some unit
  uint64_t count;
  struct bayzzer_reading readings[BAYZZER_MOST_READINGS];
  struct bayzzer_log log;
  // Before each of AFL++'s runs, the plugin says whether it only repeats the
  // last. The fork server answers.
  uint64_t repeat;
};

// No stray write is likely to leave either.
#define BAYZZER_REPEAT_MAY_BE_SPARED 0x3f5250535a594142ull // "BAYZSPR?"
#define BAYZZER_REPEAT_WAS_SPARED 0x215250535a594142ull    // "BAYZSPR!"

#define BAYZZER_LONGEST_MESSAGE (1 << 20)

// The first message is a result of two bytes, which say whether the harness has
// a mutator and a cross-over. Each request then ends in a result.
enum bayzzer_message_kind {
  BAYZZER_RESULT,
  BAYZZER_MUTATE,     // from either side
  BAYZZER_CROSS_OVER, // two messages, one for each parent
};

// Between the plugin and a harness's own mutator. Its bytes follow.
struct bayzzer_message {
  uint32_t kind, size;
  uint32_t most; // the greatest size of the result
  uint32_t seed;
};

// The one byte of the worker's section. Raise it with any change to what
// follows.
#define BAYZZER_WORKER_VERSION 5

#define BAYZZER_MOST_RUNS 512
#define BAYZZER_LARGEST_INPUT (1 << 20)
#define BAYZZER_INPUT_SPACE (2 * BAYZZER_LARGEST_INPUT)
#define BAYZZER_MOST_FEATURES (1 << 20)
#define BAYZZER_MOST_WATCHED 128
#define BAYZZER_MOST_EDGES (1 << 26)
// A feature is an edge of AFL++'s, shifted left over the class of its count.
#define BAYZZER_CLASS_BITS 3

// In MiB, for a program without a limit of its own. It is libFuzzer's.
#define BAYZZER_ALLOCATION_LIMIT 2048

// Inputs that a harness is to get before the driver's own, in a replay. They
// follow, each after its length in four bytes.
struct bayzzer_bundle {
  uint64_t budget; // in nanoseconds; after this long, no further input begins
  uint64_t watches_heap; // to note blocks, and to abort at one over the limit
  uint64_t count;
  uint64_t begun; // the run-time counts these
};

// A block of the heap that outlived the input that allocated it. The run-time
// appends these to the bundle, oldest first.
#define BAYZZER_MOST_KEPT_BLOCKS (1 << 22)
struct bayzzer_kept_block {
  uint64_t address, input;
};

// What is done between two runs.
enum bayzzer_care {
  BAYZZER_AS_WRITTEN, // a loop goes round; any other program is put back
  BAYZZER_RESTORE,    // a loop is put back too
  BAYZZER_FORK,       // each run has a process, and goes on to its real end
};

enum bayzzer_ending { BAYZZER_FINISHED, BAYZZER_CRASHED, BAYZZER_CUT };

struct bayzzer_orders {
  uint64_t count;
  uint64_t limit;  // of one run, in nanoseconds
  uint64_t budget; // after this long, no further run begins
  uint64_t care;
  uint64_t lists_all; // else a run's features are listed only if one is new
  uint64_t forgets;   // first, that any feature has been seen
  uint64_t renews;    // the process, first
  uint64_t crash_code;
  uint64_t watched_count;
  // A probe's offset in the map, or 0. The runs that hit it have their features
  // listed if one is new among those runs.
  uint64_t through;
};

struct bayzzer_run {
  uint64_t ending, nanoseconds;
  uint64_t place; // tells crashes apart; 0 if it is not known
  uint64_t allocated;
  uint64_t features_end;
  uint64_t is_through;
};

// The plugin fills in the first part and sends a byte. The worker fills in the
// second, and sends one back.
struct bayzzer_batch {
  struct bayzzer_orders orders;
  // Gauges that go on before each run: a switch, shifted left over a byte.
  uint64_t watched[BAYZZER_MOST_WATCHED];
  uint64_t input_ends[BAYZZER_MOST_RUNS];

  uint64_t done;
  struct bayzzer_run runs[BAYZZER_MOST_RUNS];
  // Readings last for the whole batch. By reading: the runs that left the least
  // room to the end and to the start.
  uint64_t closest[2 * BAYZZER_MOST_WATCHED][2];

  uint32_t features[BAYZZER_MOST_FEATURES];
  uint8_t inputs[BAYZZER_INPUT_SPACE];
};

#endif
