// The worker is one more process of the program, which runs batches of inputs
// for the plugin. Its first process, the keeper, stops where AFL++ would fork.
// A child, the runner, runs input after input from there, and is replaced
// whenever its state cannot be put back.
//
// Globals are put back too, ours among them. So whatever must outlast a run is
// in memory from __bayzzer_map.
#ifndef BAYZZER_WORKER_H
#define BAYZZER_WORKER_H

#include "../runtime/shadow.h"

#include <stddef.h>

typedef void allocation_hook(const volatile void *, size_t);
typedef void free_hook(const volatile void *);
__attribute__((weak)) int
__sanitizer_install_malloc_and_free_hooks(allocation_hook *, free_hook *);

#pragma GCC visibility push(hidden)

// first/marks.c
extern char __bayzzer_first_data, __bayzzer_first_zero;
void __bayzzer_first_code(void);

// runtime/attach.c, which is the first of the run-time.
void __bayzzer_runtimes_code(void);

// plain.c: the C library's own functions, and not ASan's, which would check.
extern void *(*__bayzzer_move)(void *to, const void *from, size_t size);
extern void *(*__bayzzer_fill)(void *to, int byte, size_t size);
void __bayzzer_find_plain_functions(void);
uint64_t __bayzzer_now(void);

// modules.c
typedef void range_visitor(uintptr_t start, uintptr_t end);
// Says whether the sanitizers' variables can be told from all others.
bool __bayzzer_survey_modules(void);
void __bayzzer_visit_variables(range_visitor *visit);
bool __bayzzer_have_modules_changed(void);
// Whether that is in the program's code or in a library with our pass, and not
// in a sanitizer's run-time or ours.
bool __bayzzer_is_programs(uintptr_t address);
// The innermost such address on the stack, or 0.
uintptr_t __bayzzer_innermost_place(void);

void __bayzzer_prepare_signatures(void);
// The place; or if signatures are wanted, that of the crash under way, which is
// 0 where it cannot be told. The access may have no size.
uint64_t __bayzzer_sign(uint64_t place, uintptr_t address, size_t size);

// blocks.c
// Visits the blocks that are in use; from then on, they must stay so. Says
// whether all are known.
bool __bayzzer_settle_blocks(range_visitor *visit);
bool __bayzzer_can_free_blocks(void);
// Those that were allocated after the settling.
void __bayzzer_free_blocks(void);
// In bytes, since the last call.
uint64_t __bayzzer_take_allocated(void);

// locale.c
void __bayzzer_load_locale(void);

// mappings.c
void __bayzzer_prepare_mappings(void);

// snapshot.c
// A range of this size is put back only where it has been written.
enum { LARGE_RANGE = 32 << 10 };
// Of all memory, with the stack from the caller's frame up. Says whether it is
// whole.
bool __bayzzer_take_snapshot(void);
void __bayzzer_begin_tracking(void);
// The caller's frame must be below this.
uintptr_t __bayzzer_stack_floor(void);
bool __bayzzer_is_on_stack(uintptr_t address);
// `deepest` is where the stack was when the run ended.
void __bayzzer_restore_memory(uintptr_t deepest);

// surroundings.c: what the kernel keeps for the process.
// Returns the new number of the descriptor, which is not put back.
int __bayzzer_keep_descriptor(int descriptor);
void __bayzzer_fill_descriptors(void);
void __bayzzer_note_surroundings(void);
// Few programs change their folder, streams, alarm or input file, and to put
// those back takes as long as a short run. So that begins only once a change
// has been seen.
bool __bayzzer_has_seen_change(void);
// It looks now and again, or if `must_look`. A change may be an earlier run's.
bool __bayzzer_find_first_change(bool must_look);
bool __bayzzer_restore_surroundings(void);

// input.c
void __bayzzer_prepare_input(void);
void __bayzzer_deliver(const uint8_t *input, size_t size);
bool __bayzzer_has_input_changed(void);
void __bayzzer_remove_input(void);

// edges.c
void __bayzzer_prepare_edges(void);
void __bayzzer_clear_edges(void);
void __bayzzer_forget_edges(void);
void __bayzzer_forget_edges_through(void);
// Clears the edges of a run with that ending, and lists its features if one is
// new among such runs, or among those that went through the watched probe, or
// else if `always`. Returns how many it listed.
size_t __bayzzer_take_edges(enum bayzzer_ending ending, bool always,
                            bool is_through, uint32_t *features, size_t room);

// batch.c
// With the numbers of the pipe to read, the pipe to write, and the memory.
void __bayzzer_open_batches(char *descriptors);
const struct bayzzer_orders *__bayzzer_orders(void);
// Waits for the plugin, if need be. Says whether it has put the next input in
// place; if not, the plugin wants a new runner.
bool __bayzzer_next_input(void);
void __bayzzer_report_run(struct bayzzer_run run);

// runs.c
extern volatile bool __bayzzer_is_running;
// Returns only if the run has time left.
void __bayzzer_cut_if_overdue(void);

#pragma GCC visibility pop

#endif
