// An AFL++ mutator that writes each hook call to $CALLS, with the truth about
// it. It reads AFL++'s own state, so it must be built with that release's
// headers.
#include "afl-fuzz.h"

static FILE *calls;
static u8 last[MAX_FILE];
static size_t last_size;
static bool is_announced, has_operators;
static u64 time_outs, calibrations;
static u32 step;

void *afl_custom_init(afl_state_t *afl, unsigned seed) {
  calls = fopen(getenv("CALLS"), "w");
  calibrations = -1;
  return afl;
}

void afl_custom_deinit(void *afl) { fclose(calls); }

u8 afl_custom_queue_new_entry(afl_state_t *afl, const char *file,
                              const char *parent) {
  const bool is_initial = !afl->queue_cur && !afl->syncing_party;
  is_announced = !is_initial;
  fprintf(calls, "entry %s %s\n",
          is_initial           ? "Initial"
          : afl->syncing_party ? "Imported"
                               : "Found",
          strrchr(file, '/') + 1);
  return 0;
}

u8 afl_custom_queue_get(afl_state_t *afl, const char *file) {
  // FrameShift runs under the name of whatever stage came last.
  afl->stage_name = (u8 *)"offered";
  fputs("offer\n", calls);
  return 1;
}

u8 afl_custom_havoc_mutation_probability(void *afl) {
  fputs("havoc\n", calls);
  return 100;
}

size_t afl_custom_havoc_mutation(void *afl, u8 *buffer, size_t size, u8 **out,
                                 size_t most) {
  if (!has_operators)
    fputs("operators\n", calls);
  has_operators = true;
  *out = buffer;
  return size;
}

static const char *truth(const afl_state_t *afl) {
  const char *stage = (const char *)afl->stage_name;
  if (!strcmp(stage, "calibration")) {
    if (!afl->queue_cycle && afl->total_bitmap_entries != calibrations)
      return "DryRun";
    return is_announced ? "NewEntry" : "Calibration";
  }
  if (afl->total_tmouts != time_outs && afl->stage_cur == step)
    return "SecondRun";
  if (!strncmp(stage, "sync", 4))
    return "Import";
  return !strcmp(stage, "havoc") || !strncmp(stage, "splice", 6) ? "Mutant"
                                                                 : "OwnStage";
}

size_t afl_custom_post_process(afl_state_t *afl, u8 *buffer, size_t size,
                               u8 **out) {
  const bool is_same = size == last_size && !memcmp(buffer, last, size);
  fprintf(calls, "run %s %s\n", truth(afl), is_same ? "same" : "other");
  memcpy(last, buffer, last_size = size);
  is_announced = has_operators = false;
  time_outs = afl->total_tmouts;
  calibrations = afl->total_bitmap_entries;
  step = afl->stage_cur;
  *out = buffer;
  return size;
}
