// Takes inputs from the plugin's batch, and writes down how each run ended. The
// other side is src/shared/batch_map.rs. The program may write anything there.
#define _GNU_SOURCE
#include "worker.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_FOLLOWED = 2 * BAYZZER_MOST_WATCHED };

// Its section tells the plugin that this program has a worker.
static const volatile uint8_t version
    __attribute__((used, section(BAYZZER_WORKER_SECTION))) =
        BAYZZER_WORKER_VERSION;

static int from_plugin, to_plugin;
static struct bayzzer_batch *batch;
// Shared, so that a new runner goes on where the last one ended.
static struct progress {
  struct bayzzer_orders orders;
  bool owes_answer;
  uint64_t done, listed, spent, through;
  uint64_t rooms[MOST_FOLLOWED][2];
} *progress;

static void say(uint8_t byte) {
  while (syscall(SYS_write, to_plugin, &byte, 1) != 1)
    if (errno != EINTR)
      _exit(1);
}

static int next_descriptor(char **numbers) {
  return __bayzzer_keep_descriptor(strtol(*numbers, numbers, 10));
}

void __bayzzer_open_batches(char *descriptors) {
  from_plugin = next_descriptor(&descriptors);
  to_plugin = next_descriptor(&descriptors);
  batch = mmap(NULL, sizeof *batch, PROT_READ | PROT_WRITE, MAP_SHARED,
               next_descriptor(&descriptors), 0);
  if (batch == MAP_FAILED)
    _exit(1);
  progress = __bayzzer_map(sizeof *progress, true);
  say(version);
}

const struct bayzzer_orders *__bayzzer_orders(void) {
  return &progress->orders;
}

static void wait_for_batch(void) {
  if (progress->owes_answer)
    say(0);
  progress->owes_answer = false;
  uint8_t byte;
  for (long count; (count = syscall(SYS_read, from_plugin, &byte, 1)) != 1;) {
    if (count == 0)
      kill(getppid(), SIGTERM);
    if (count == 0 || errno != EINTR)
      _exit(0);
  }
  if (batch->orders.through && batch->orders.through != progress->through) {
    progress->through = batch->orders.through;
    __bayzzer_forget_edges_through();
  }
  progress->orders = batch->orders;
  __bayzzer_take_hit(progress->orders.through);
  progress->done = progress->listed = progress->spent = 0;
  progress->owes_answer = true;
  if (progress->orders.watched_count)
    __bayzzer_fill(progress->rooms, ~0, sizeof progress->rooms);
  if (progress->orders.forgets)
    __bayzzer_forget_edges();
}

static uint64_t least(uint64_t left, uint64_t right) {
  return left < right ? left : right;
}

static bool is_batch_over(void) {
  const struct bayzzer_orders *orders = &progress->orders;
  return progress->done >= least(orders->count, BAYZZER_MOST_RUNS) ||
         progress->spent > orders->budget ||
         progress->listed > BAYZZER_MOST_FEATURES / 2;
}

// A gauge goes off once it has used its allowance.
static void switch_gauges_on(struct bayzzer_gauges *gauges, uint64_t count) {
  for (uint64_t index = 0; index < least(count, BAYZZER_MOST_WATCHED); ++index)
    gauges->switches[(batch->watched[index] >> 8) % BAYZZER_GAUGE_SWITCHES] =
        (uint8_t)batch->watched[index];
}

static void note_closest(struct bayzzer_gauges *gauges) {
  for (uint64_t index = 0; index < least(gauges->count, MOST_FOLLOWED);
       ++index) {
    struct bayzzer_reading *reading = &gauges->readings[index];
    const uint64_t rooms[] = {reading->to_end.room, reading->to_start.room};
    for (int edge = 0; edge < 2; ++edge)
      if (rooms[edge] < progress->rooms[index][edge]) {
        progress->rooms[index][edge] = rooms[edge];
        batch->closest[index][edge] = progress->done;
      }
    reading->work = 0;
  }
}

bool __bayzzer_next_input(void) {
  while (is_batch_over())
    wait_for_batch();
  if (progress->orders.renews) {
    progress->orders.renews = false;
    return false;
  }
  const uint64_t done = progress->done;
  const uint64_t end = least(batch->input_ends[done], BAYZZER_INPUT_SPACE);
  const uint64_t start = done ? least(batch->input_ends[done - 1], end) : 0;
  __bayzzer_deliver(batch->inputs + start,
                    least(end - start, BAYZZER_LARGEST_INPUT));
  if (__bayzzer_gauges())
    switch_gauges_on(__bayzzer_gauges(), progress->orders.watched_count);
  return true;
}

void __bayzzer_report_run(struct bayzzer_run run) {
  run.is_through = __bayzzer_take_hit(progress->orders.through);
  const size_t count =
      __bayzzer_take_edges(run.ending, progress->orders.lists_all,
                           run.is_through, batch->features + progress->listed,
                           BAYZZER_MOST_FEATURES - progress->listed);
  // Most crashes and cuts are on known paths, and to look takes as long as one.
  const bool is_news = count > 0 && (run.ending != BAYZZER_FINISHED ||
                                     !progress->orders.lists_all);
  if (__bayzzer_find_first_change(is_news)) {
    // An earlier run may have spoilt this one, so its input runs again.
    __bayzzer_forget_edges();
    return;
  }
  run.features_end = progress->listed += count;
  if (progress->orders.watched_count && __bayzzer_gauges())
    note_closest(__bayzzer_gauges());
  progress->spent += run.nanoseconds;
  batch->runs[progress->done % BAYZZER_MOST_RUNS] = run;
  batch->done = ++progress->done;
}
