// Compiles the input as a pattern, and searches a fixed text with it.
#include <oniguruma.h>
#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const UChar text[] = "abbcde 12";
  const UChar *end = text + sizeof text - 1;
  regex_t *pattern;
  if (onig_new(&pattern, data, data + size, ONIG_OPTION_NONE,
               ONIG_ENCODING_ASCII, ONIG_SYNTAX_DEFAULT, NULL) == ONIG_NORMAL) {
    onig_search(pattern, text, end, text, end, NULL, ONIG_OPTION_NONE);
    onig_free(pattern);
  }
  return 0;
}
