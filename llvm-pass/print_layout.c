// Prints layout.h as Rust constants; build.rs runs it.
#include "layout.h"

#include <stddef.h>
#include <stdio.h>

#define CONSTANT(type, name, value)                                            \
  printf("pub const %s: %s = %llu;\n", name, type, (unsigned long long)(value))
#define NUMBER(type, name) CONSTANT(#type, #name, BAYZZER_##name)
#define TEXT(name)                                                             \
  printf("pub const %s: &str = \"%s\";\n", #name, BAYZZER_##name)
#define SIZE(name, layout) CONSTANT("usize", #name, sizeof(struct layout))
#define OFFSET(name, layout, field)                                            \
  CONSTANT("usize", #name, offsetof(struct layout, field))

int main(void) {
  NUMBER(u64, FORMAT);
  TEXT(RECORD_SECTION);
  TEXT(LABEL_SECTION);
  TEXT(RUNTIME_SECTION);
  TEXT(MAP_VARIABLE);
  TEXT(OPEN_VARIABLE);
  TEXT(STACKS_VARIABLE);
  TEXT(THROWER_VARIABLE);
  TEXT(WHOLE_INPUT_VARIABLE);
  TEXT(BUNDLE_VARIABLE);
  TEXT(MUTATOR_VARIABLE);
  TEXT(FAILED_CHECK);

  NUMBER(usize, LONGEST_MESSAGE);
  NUMBER(u32, RESULT);
  NUMBER(u32, MUTATE);
  NUMBER(u32, CROSS_OVER);
  SIZE(MESSAGE_SIZE, bayzzer_message);

  NUMBER(u64, RECORD_MAGIC);
  NUMBER(usize, RECORD_ALIGNMENT);
  SIZE(RECORD_SIZE, bayzzer_record);
  OFFSET(RECORD_MAGIC_AT, bayzzer_record, magic);
  OFFSET(RECORD_FORMAT_AT, bayzzer_record, format);
  OFFSET(RECORD_UNIT_AT, bayzzer_record, unit);
  OFFSET(RECORD_DESCRIPTION_SIZE_AT, bayzzer_record, description_size);
  OFFSET(RECORD_BITCODE_SIZE_AT, bayzzer_record, bitcode_size);

  NUMBER(u32, LABEL_KIND_BITS);
  SIZE(LABEL_SIZE, bayzzer_label);
  OFFSET(LABEL_ACCESS_AT, bayzzer_label, access);
  OFFSET(LABEL_UNIT_AT, bayzzer_label, unit);

  SIZE(SLOT_SIZE, bayzzer_slot);
  OFFSET(SLOT_UNIT_AT, bayzzer_slot, unit);
  OFFSET(SLOT_HITS_OFFSET_AT, bayzzer_slot, hits_offset);
  OFFSET(SLOT_PROBE_COUNT_AT, bayzzer_slot, probe_count);
  OFFSET(SLOT_SWITCHES_OFFSET_AT, bayzzer_slot, switches_offset);
  OFFSET(SLOT_COMPARISONS_OFFSET_AT, bayzzer_slot, comparisons_offset);

  NUMBER(u32, COUNT_BITS);
  SIZE(COMPARISON_SIZE, bayzzer_comparison);
  OFFSET(COMPARISON_DIGEST_AT, bayzzer_comparison, digest);
  OFFSET(COMPARISON_DIFFERENCE_AT, bayzzer_comparison, difference);

  NUMBER(u64, MAP_MAGIC);
  NUMBER(u64, NO_CRASH);
  NUMBER(u64, CRASH_AT_SITE);
  NUMBER(usize, KIND_SIZE);
  SIZE(MAP_SIZE, bayzzer_map);
  OFFSET(MAP_NO_OFFSET_AT, bayzzer_map, no_offset);
  OFFSET(MAP_MAGIC_AT, bayzzer_map, magic);
  OFFSET(MAP_FORMAT_AT, bayzzer_map, format);
  OFFSET(MAP_SLOTS_OFFSET_AT, bayzzer_map, slots_offset);
  OFFSET(MAP_SLOT_COUNT_AT, bayzzer_map, slot_count);
  OFFSET(MAP_OUTCOME_AT, bayzzer_map, outcome);
  OFFSET(MAP_CRASH_UNIT_AT, bayzzer_map, crash_unit);
  OFFSET(MAP_CRASH_ACCESS_AT, bayzzer_map, crash_access);
  OFFSET(MAP_CRASH_KIND_AT, bayzzer_map, crash_kind);

  _Static_assert(sizeof(struct bayzzer_gauges) <= BAYZZER_GAUGE_SPACE, "");
  NUMBER(u64, GAUGE_MAGIC);
  NUMBER(usize, GAUGE_SPACE);
  NUMBER(usize, GAUGE_SWITCHES);
  NUMBER(usize, MOST_READINGS);
  NUMBER(u8, MOST_ALLOWANCE);
  NUMBER(usize, LARGEST_PAGE);
  OFFSET(GAUGES_MAGIC_AT, bayzzer_gauges, magic);
  OFFSET(GAUGES_IS_IN_USE_AT, bayzzer_gauges, is_in_use);
  OFFSET(GAUGES_COUNT_AT, bayzzer_gauges, count);
  OFFSET(GAUGES_READINGS_AT, bayzzer_gauges, readings);
  SIZE(READING_SIZE, bayzzer_reading);
  OFFSET(READING_UNIT_AT, bayzzer_reading, unit);
  OFFSET(READING_OPERAND_AT, bayzzer_reading, operand);
  OFFSET(READING_TO_END_AT, bayzzer_reading, to_end);
  OFFSET(READING_TO_START_AT, bayzzer_reading, to_start);
  OFFSET(HEADROOM_ROOM_AT, bayzzer_headroom, room);
  OFFSET(HEADROOM_SIZE_AT, bayzzer_headroom, size);
  OFFSET(HEADROOM_LENGTH_AT, bayzzer_headroom, length);
  OFFSET(HEADROOM_REGION_AT, bayzzer_headroom, region);
  NUMBER(u64, HEAP);
  NUMBER(u64, STACK);
  NUMBER(u64, GLOBAL);
  NUMBER(u64, CHECK);

  NUMBER(u8, LOG_NEW_STRINGS);
  NUMBER(u8, LOG_ALL);
  NUMBER(usize, MOST_LOGGED);
  NUMBER(usize, OPERAND_SIZE);
  OFFSET(GAUGES_LOG_AT, bayzzer_gauges, log);
  OFFSET(GAUGES_REPEAT_AT, bayzzer_gauges, repeat);
  NUMBER(u64, REPEAT_MAY_BE_SPARED);
  NUMBER(u64, REPEAT_WAS_SPARED);
  OFFSET(LOG_WAY_AT, bayzzer_log, way);
  OFFSET(LOG_MOST_AT, bayzzer_log, most);
  OFFSET(LOG_COUNT_AT, bayzzer_log, count);
  OFFSET(LOG_SEEN_AT, bayzzer_log, seen);
  OFFSET(LOG_ENTRIES_AT, bayzzer_log, entries);
  SIZE(LOGGED_SIZE, bayzzer_logged);
  OFFSET(LOGGED_PLACE_AT, bayzzer_logged, place);
  OFFSET(LOGGED_FORM_AT, bayzzer_logged, form);
  OFFSET(LOGGED_HOLDS_AT, bayzzer_logged, holds);
  OFFSET(LOGGED_LEFT_SIZE_AT, bayzzer_logged, left_size);
  OFFSET(LOGGED_RIGHT_SIZE_AT, bayzzer_logged, right_size);
  OFFSET(LOGGED_LEFT_AT, bayzzer_logged, left);
  OFFSET(LOGGED_RIGHT_AT, bayzzer_logged, right);
  OFFSET(FORM_OPERANDS_AT, bayzzer_form, operands);
  OFFSET(FORM_ROLE_AT, bayzzer_form, role);
  OFFSET(FORM_RELATION_AT, bayzzer_form, relation);
  OFFSET(FORM_BITS_AT, bayzzer_form, bits);
  OFFSET(FORM_LINE_AT, bayzzer_form, line);
  NUMBER(u8, NUMBERS);
  NUMBER(u8, NUMBER_AND_CASES);
  NUMBER(u8, BYTES);
  NUMBER(u8, STRINGS);
  NUMBER(u8, PART);
  NUMBER(u8, END);
  NUMBER(u8, BELOW);
  NUMBER(u8, ABOVE);
  NUMBER(u8, LESS);
  NUMBER(u8, GREATER);

  TEXT(WORKER_SECTION);
  TEXT(WORKER_VARIABLE);
  TEXT(INPUT_VARIABLE);
  TEXT(FOLDER_VARIABLE);
  TEXT(SIGNATURES_VARIABLE);
  NUMBER(u8, WORKER_VERSION);
  NUMBER(u64, ALLOCATION_LIMIT);
  SIZE(BUNDLE_SIZE, bayzzer_bundle);
  OFFSET(BUNDLE_BUDGET_AT, bayzzer_bundle, budget);
  OFFSET(BUNDLE_WATCHES_HEAP_AT, bayzzer_bundle, watches_heap);
  OFFSET(BUNDLE_COUNT_AT, bayzzer_bundle, count);
  OFFSET(BUNDLE_BEGUN_AT, bayzzer_bundle, begun);
  NUMBER(usize, MOST_KEPT_BLOCKS);
  SIZE(KEPT_BLOCK_SIZE, bayzzer_kept_block);
  OFFSET(KEPT_BLOCK_ADDRESS_AT, bayzzer_kept_block, address);
  OFFSET(KEPT_BLOCK_INPUT_AT, bayzzer_kept_block, input);
  NUMBER(usize, MOST_RUNS);
  NUMBER(usize, LARGEST_INPUT);
  NUMBER(usize, INPUT_SPACE);
  NUMBER(usize, MOST_FEATURES);
  NUMBER(usize, MOST_WATCHED);
  NUMBER(u32, MOST_EDGES);
  NUMBER(u32, CLASS_BITS);
  NUMBER(u64, AS_WRITTEN);
  NUMBER(u64, RESTORE);
  NUMBER(u64, FORK);
  NUMBER(u64, FINISHED);
  NUMBER(u64, CRASHED);
  SIZE(BATCH_SIZE, bayzzer_batch);
  OFFSET(BATCH_COUNT_AT, bayzzer_batch, orders.count);
  OFFSET(BATCH_LIMIT_AT, bayzzer_batch, orders.limit);
  OFFSET(BATCH_BUDGET_AT, bayzzer_batch, orders.budget);
  OFFSET(BATCH_CARE_AT, bayzzer_batch, orders.care);
  OFFSET(BATCH_LISTS_ALL_AT, bayzzer_batch, orders.lists_all);
  OFFSET(BATCH_FORGETS_AT, bayzzer_batch, orders.forgets);
  OFFSET(BATCH_RENEWS_AT, bayzzer_batch, orders.renews);
  OFFSET(BATCH_CRASH_CODE_AT, bayzzer_batch, orders.crash_code);
  OFFSET(BATCH_WATCHED_COUNT_AT, bayzzer_batch, orders.watched_count);
  OFFSET(BATCH_WATCHED_AT, bayzzer_batch, watched);
  OFFSET(BATCH_INPUT_ENDS_AT, bayzzer_batch, input_ends);
  OFFSET(BATCH_DONE_AT, bayzzer_batch, done);
  OFFSET(BATCH_RUNS_AT, bayzzer_batch, runs);
  OFFSET(BATCH_CLOSEST_AT, bayzzer_batch, closest);
  OFFSET(BATCH_FEATURES_AT, bayzzer_batch, features);
  OFFSET(BATCH_INPUTS_AT, bayzzer_batch, inputs);
  SIZE(RUN_SIZE, bayzzer_run);
  OFFSET(BATCH_THROUGH_AT, bayzzer_batch, orders.through);
  OFFSET(RUN_IS_THROUGH_AT, bayzzer_run, is_through);
  OFFSET(RUN_ENDING_AT, bayzzer_run, ending);
  OFFSET(RUN_NANOSECONDS_AT, bayzzer_run, nanoseconds);
  OFFSET(RUN_PLACE_AT, bayzzer_run, place);
  OFFSET(RUN_ALLOCATED_AT, bayzzer_run, allocated);
  OFFSET(RUN_FEATURES_END_AT, bayzzer_run, features_end);
  return 0;
}
