// Runs at each branch whose probe the plugin has switched on. It notes the way
// taken, and may log what was compared.
#include "runtime.h"

// A branch that is on only in case it compares strings goes off after so many.
enum { MOST_PASSES = 4096, SMALLEST_PAGE = 4096 };

static struct bayzzer_log *shared_log;
static const uint8_t *map_start;

void __bayzzer_use_log(struct bayzzer_log *log, const struct bayzzer_map *map) {
  shared_log = log;
  map_start = (const uint8_t *)map;
}

static uint64_t mix(uint64_t value) {
  return (value ^ value >> 32) * 0x9e3779b97f4a7c15;
}

static void note(const struct bayzzer_unit *unit, uint32_t event,
                 uint64_t difference, enum bayzzer_role role) {
  struct bayzzer_comparison *comparison = &unit->comparisons[event / 2];
  if (role != BAYZZER_PART) {
    unit->hits[unit->probe_count - 2 * unit->branch_count + event] = 1;
    ++comparison->digest;
  }
  if (role != BAYZZER_END)
    comparison->digest += mix(difference) & -(1ull << BAYZZER_COUNT_BITS);
  if (role == BAYZZER_WHOLE || (role == BAYZZER_PART && difference != 0))
    comparison->difference = difference;
}

// The call may have stopped at a difference, so the next page may not exist.
static uint64_t read_bytes(uintptr_t address, uint64_t most, bool is_string,
                           uint8_t *copy) {
  const uint8_t *bytes = (const uint8_t *)address;
  const uint64_t in_page = SMALLEST_PAGE - address % SMALLEST_PAGE;
  uint64_t size = 0;
  for (; size < most && size < in_page && size < BAYZZER_OPERAND_SIZE; ++size)
    if ((copy[size] = bytes[size]) == 0 && is_string)
      break;
  return size;
}

static uint64_t first_difference(const struct bayzzer_logged *entry) {
  for (uint64_t at = 0; at < BAYZZER_OPERAND_SIZE; ++at)
    if (entry->left[at] != entry->right[at])
      return entry->left[at] - entry->right[at];
  return 0;
}

// Says so once in each run.
static bool is_new(const struct bayzzer_logged *entry) {
  uint64_t hash = entry->place;
  for (uint64_t at = 0; at < entry->left_size || at < entry->right_size; ++at)
    hash = mix(hash + 256 * entry->left[at] + entry->right[at]);
  const uint64_t bit = (hash >> 32) % BAYZZER_SEEN_BITS;
  const bool was_seen = shared_log->seen[bit / 8] >> bit % 8 & 1;
  shared_log->seen[bit / 8] |= 1 << bit % 8;
  return !was_seen;
}

// The case to compare with. For the default, that is the one which was taken.
static uint64_t wanted_case(uint64_t value, const uint64_t *cases,
                            uint64_t count, uint64_t *holds) {
  const uint64_t way = shared_log->way;
  if (way > 0 && way <= count) {
    *holds = value == cases[way - 1];
    return cases[way - 1];
  }
  *holds = true;
  for (uint64_t index = 0; index < count; ++index)
    *holds &= value != cases[index];
  return value;
}

// The low half of the event is twice the branch's number, plus one if the
// comparison holds. The high half counts the bytes or the cases.
void __bayzzer_compare(const struct bayzzer_unit *unit, uint64_t event,
                       uint64_t left, uint64_t right, uint64_t form_word) {
  // A stray write of the program's may have set a switch in private memory.
  if (!unit->comparisons)
    return;
  struct bayzzer_form form;
  __builtin_memcpy(&form, &form_word, sizeof form);
  const uint32_t branch = (uint32_t)event / 2, count = event >> 32;
  const bool has_bytes = form.operands >= BAYZZER_BYTES;
  const bool has_cases = form.operands == BAYZZER_NUMBER_AND_CASES;
  uint8_t *own = &unit->switches[branch];
  if (!has_bytes) {
    const int spare = 64 - form.bits;
    const uint64_t difference = has_cases ? left : left - right;
    note(unit, event, (int64_t)(difference << spare) >> spare, form.role);
  }
  if (*own == BAYZZER_LOG_NEW_STRINGS &&
      unit->comparisons[branch].digest & MOST_PASSES)
    *own = 0;
  if (!has_bytes && (*own != BAYZZER_LOG_ALL || !shared_log))
    return;

  struct bayzzer_logged entry = {
      .place = own - map_start, .form = form, .holds = event & 1};
  if (has_bytes) {
    const bool is_string = form.operands == BAYZZER_STRINGS;
    entry.left_size = read_bytes(left, count, is_string, entry.left);
    entry.right_size = read_bytes(right, count, is_string, entry.right);
    note(unit, event, first_difference(&entry), form.role);
    if (!shared_log || !(*own == BAYZZER_LOG_ALL ||
                         (*own == BAYZZER_LOG_NEW_STRINGS && is_new(&entry))))
      return;
  } else {
    if (has_cases)
      right = wanted_case(left, (const uint64_t *)right, count, &entry.holds);
    __builtin_memcpy(entry.left, &left, sizeof left);
    __builtin_memcpy(entry.right, &right, sizeof right);
  }
  const uint64_t place = shared_log->count;
  if (place >= shared_log->most || place >= BAYZZER_MOST_LOGGED) {
    if (*own == BAYZZER_LOG_ALL)
      *own = 0;
    return;
  }
  shared_log->entries[place] = entry;
  shared_log->count = place + 1;
}

// For objects that the first release compiled.
void __bayzzer_branch(const struct bayzzer_unit *unit, uint32_t event,
                      uint64_t difference) {
  if (unit->comparisons)
    note(unit, event, difference, BAYZZER_WHOLE);
}
