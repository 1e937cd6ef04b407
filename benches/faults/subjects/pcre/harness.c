// Compiles the input's first line as a pattern, and matches the rest with it,
// in bounded steps.
#include <pcre.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// A huge allocation fails, as it would on a small machine.
const char *__asan_default_options(void) {
  return "max_allocation_size_mb=32:allocator_may_return_null=1";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const uint8_t *end = memchr(data, '\n', size);
  size_t first = end ? end - data : size, rest = end ? size - first - 1 : 0;
  char *pattern = memcpy(calloc(first + 1, 1), data, first);
  char *text = memcpy(malloc(rest), data + size - rest, rest);
  const char *error;
  int place, groups[30];
  pcre *code = pcre_compile(pattern, 0, &error, &place, NULL);
  pcre_extra *extra =
      code ? pcre_study(code, PCRE_STUDY_EXTRA_NEEDED, &error) : NULL;
  if (extra) {
    extra->flags |= PCRE_EXTRA_MATCH_LIMIT | PCRE_EXTRA_MATCH_LIMIT_RECURSION;
    extra->match_limit = 1000;
    extra->match_limit_recursion = 100;
    pcre_exec(code, extra, text, rest, 0, 0, groups, 30);
    pcre_free_study(extra);
  }
  pcre_free(code);
  free(text);
  free(pattern);
  return 0;
}
