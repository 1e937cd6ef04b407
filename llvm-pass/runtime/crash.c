// Names the site of a crash, from the note of a failed check, or else from the
// stack and the labels that the pass left.
// A run that does not crash pays nothing for this.
#define _GNU_SOURCE
#include "registers.h"
#include "runtime.h"

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <unwind.h>

// Weak, for a program linked with -fno-sanitize=address.
__attribute__((weak)) void
__asan_set_error_report_callback(void (*)(const char *));
__attribute__((weak)) int __asan_report_present(void);
__attribute__((weak)) const char *__asan_get_report_description(void);

enum {
  MAX_OBJECTS = 1024, // the binary and its instrumented libraries
  MAX_FRAMES = 64,
  STACK_SLACK = 1 << 16, // a fault this near the stack pointer is exhaustion
  KIND_MASK = (1 << BAYZZER_LABEL_KIND_BITS) - 1,
};

static struct bayzzer_map *map;
static struct bayzzer_unit *units; // the last to be loaded is first

static struct failed_check {
  const struct bayzzer_unit *unit;
  uint32_t access;
} failed_check;

static struct table {
  const struct bayzzer_label *begin, *end;
} tables[MAX_OBJECTS];
static size_t table_count;

static struct table *table_of(const struct bayzzer_unit *unit) {
  for (size_t index = table_count; index-- > 0;)
    if (tables[index].begin == unit->labels_begin)
      return &tables[index];
  return NULL;
}

void __bayzzer_add_unit(struct bayzzer_unit *unit) {
  unit->next = units;
  units = unit;
  if (!table_of(unit) && table_count < MAX_OBJECTS)
    tables[table_count++] =
        (struct table){unit->labels_begin, unit->labels_end};
}

void __bayzzer_drop_unit(const struct bayzzer_unit *unit) {
  if (failed_check.unit == unit)
    failed_check.unit = NULL;
  struct bayzzer_unit **link = &units;
  while (*link && *link != unit)
    link = &(*link)->next;
  if (*link)
    *link = unit->next;
  struct table *table = table_of(unit);
  if (table)
    *table = tables[--table_count];
}

bool __bayzzer_has_unit_in(uintptr_t start, uintptr_t end) {
  const struct bayzzer_unit *unit = units;
  while (unit && (uintptr_t)unit - start >= end - start)
    unit = unit->next;
  return unit;
}

// The last label in [function, address], or null.
static const struct bayzzer_label *label_before(uintptr_t address,
                                                uintptr_t function) {
  const struct bayzzer_label *nearest = NULL;
  uintptr_t floor = function;
  for (size_t index = 0; index < table_count; ++index)
    for (const struct bayzzer_label *label = tables[index].begin;
         label < tables[index].end; ++label) {
      const uintptr_t code = (uintptr_t)label + label->code;
      if (code >= floor && code <= address) {
        floor = code;
        nearest = label;
      }
    }
  return nearest;
}

static void name_site(uint64_t unit, uint64_t access) {
  map->crash_unit = unit;
  map->crash_access = access;
  __atomic_store_n(&map->outcome, BAYZZER_CRASH_AT_SITE, __ATOMIC_RELEASE);
}

// The innermost frame of labelled code decides: the crash is at its site, or
// at none.
static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame,
                                       void *frames_seen) {
  int interrupted = 0;
  const uintptr_t address = _Unwind_GetIPInfo(frame, &interrupted);
  const uintptr_t function = _Unwind_GetRegionStart(frame);
  if (!address || !function || ++*(int *)frames_seen > MAX_FRAMES)
    return _URC_END_OF_STACK;
  // A return address is just past its call.
  const struct bayzzer_label *label =
      label_before(interrupted ? address : address - 1, function);
  if (!label)
    return _URC_NO_REASON;
  const uint32_t kind = label->access & KIND_MASK;
  if (kind == BAYZZER_LABEL_CALL ||
      (kind == BAYZZER_LABEL_ACCESS && interrupted))
    name_site(label->unit, label->access >> BAYZZER_LABEL_KIND_BITS);
  return _URC_END_OF_STACK;
}

// String functions are avoided: ASan intercepts them, and is mid-report.
static bool starts_with(const char *text, const char *prefix) {
  for (; *prefix && *prefix == *text; ++prefix, ++text) {
  }
  return !*prefix;
}

static const struct bayzzer_unit *failing_unit(void) {
  const struct bayzzer_unit *unit = units;
  while (unit && !unit->reporting)
    unit = unit->next;
  return unit;
}

static void name_kind(const char *kind) {
  for (size_t index = 0; index < BAYZZER_KIND_SIZE; ++index)
    map->crash_kind[index] = *kind ? *kind++ : 0;
}

// It is not final: the program may catch the signal and go on.
void __bayzzer_fail(const struct bayzzer_unit *unit, uint32_t access) {
  if (!map)
    return;
  failed_check = (struct failed_check){unit, access};
  name_kind(BAYZZER_FAILED_CHECK);
  name_site(unit->record->unit, access);
}

static void record(const char *kind, bool is_memory_error) {
  // The first word counts: ASan follows its report with an abort. The flag is
  // private, so that a real crash overrules whatever was written to the map.
  static bool recorded;
  if (__atomic_exchange_n(&recorded, true, __ATOMIC_ACQ_REL))
    return;
  if (failed_check.unit && starts_with(kind, "signal")) {
    __bayzzer_fail(failed_check.unit, failed_check.access);
    return;
  }
  __atomic_store_n(&map->outcome, BAYZZER_CRASH_ELSEWHERE, __ATOMIC_RELEASE);
  name_kind(kind);
  if (!is_memory_error)
    return;
  const struct bayzzer_unit *unit = failing_unit();
  int frames_seen = 0;
  if (unit)
    name_site(unit->record->unit, unit->reporting - 1);
  else
    _Unwind_Backtrace(visit_frame, &frames_seen);
}

static void on_report(const char *text) {
  (void)text;
  __bayzzer_leave_report();
  const char *kind = __asan_get_report_description();
  // One name for a fault, whether ASan's handler or ours saw it.
  if (starts_with(kind, "null-deref") || starts_with(kind, "wild-"))
    kind = "SEGV";
  // "signal" is ASan's word for an abort, a trap or a division by zero.
  record(kind,
         !starts_with(kind, "stack-overflow") && !starts_with(kind, "signal"));
}

static enum bayzzer_cause cause_of(int number, const siginfo_t *info,
                                   const ucontext_t *context) {
  const uintptr_t address = (uintptr_t)info->si_addr;
  if ((number != SIGSEGV && number != SIGBUS) || info->si_code <= 0)
    return BAYZZER_NO_ACCESS;
  if (address - (stack_of(context) - STACK_SLACK) < 2 * STACK_SLACK)
    return BAYZZER_FULL_STACK;
  return address == counter_of(context) ? BAYZZER_WILD_JUMP
                                        : BAYZZER_BAD_ACCESS;
}

static void on_signal(int number, siginfo_t *info, void *context) {
  const enum bayzzer_cause cause = cause_of(number, info, context);
  if (__asan_report_present && __asan_report_present())
    on_report(NULL); // the program replaced our callback with its own
  __bayzzer_leave_signal(context, cause);
  // The first word counts.
  if (cause == BAYZZER_NO_ACCESS)
    record("signal", false);
  else if (cause == BAYZZER_FULL_STACK)
    record("stack-overflow", false);
  else
    record(number == SIGSEGV ? "SEGV" : "BUS", true);
  signal(number, SIG_DFL);
  raise(number);
}

void __bayzzer_watch_crashes(struct bayzzer_map *shared) {
  map = shared;
  // A callback, since the program may define __asan_on_error itself.
  if (__asan_set_error_report_callback)
    __asan_set_error_report_callback(on_report);
  // AFL++ turns ASan's handlers off. Where they are on, the callback serves.
  const int fatal[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL};
  const struct sigaction ours = {.sa_sigaction = on_signal,
                                 .sa_flags = SA_SIGINFO | SA_ONSTACK};
  for (size_t index = 0; index < sizeof fatal / sizeof *fatal; ++index) {
    struct sigaction current;
    if (sigaction(fatal[index], NULL, &current) == 0 &&
        current.sa_handler == SIG_DFL)
      sigaction(fatal[index], &ours, NULL);
  }
}
