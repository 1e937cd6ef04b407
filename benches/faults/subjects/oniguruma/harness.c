// The input's first line is a pattern, and the rest is the text to search.
#include <oniguruma.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// Oniguruma trusts a lead byte to say how many follow. With the padding, a cut
// character at the end is not a crash on every line that reads one.
enum { PADDING = 4, MOST_RETRIES = 2000, MOST_STACK = 10000, MOST_DEPTH = 64 };

static UChar *padded_copy(const uint8_t *data, size_t size) {
  return memcpy(calloc(size + PADDING, 1), data, size);
}

static int is_valid(const UChar *text, size_t size) {
  return onigenc_is_valid_mbc_string(ONIG_ENCODING_UTF8, text, text + size);
}

static void search(const UChar *pattern, size_t pattern_size, const UChar *text,
                   size_t text_size) {
  regex_t *regex;
  OnigErrorInfo error;
  const int status =
      onig_new(&regex, pattern, pattern + pattern_size, ONIG_OPTION_NONE,
               ONIG_ENCODING_UTF8, ONIG_SYNTAX_DEFAULT, &error);
  if (status != ONIG_NORMAL) {
    UChar message[ONIG_MAX_ERROR_MESSAGE_LEN];
    onig_error_code_to_str(message, status, &error);
    return;
  }
  const UChar *end = text + text_size;
  OnigRegion *region = onig_region_new();
  onig_search(regex, text, end, text, end, region, ONIG_OPTION_NONE);
  onig_search(regex, text, end, end, text, region, ONIG_OPTION_NONE);
  onig_region_free(region, 1);
  onig_free(regex);
}

int LLVMFuzzerInitialize(int *count, char ***arguments) {
  (void)count, (void)arguments;
  OnigEncoding encoding = ONIG_ENCODING_UTF8;
  onig_initialize(&encoding, 1);
  onig_set_retry_limit_in_match(MOST_RETRIES);
  onig_set_match_stack_limit_size(MOST_STACK);
  onig_set_parse_depth_limit(MOST_DEPTH);
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const uint8_t *newline = memchr(data, '\n', size);
  const size_t pattern_size = newline ? (size_t)(newline - data) : size;
  const size_t text_size = newline ? size - pattern_size - 1 : 0;
  UChar *pattern = padded_copy(data, pattern_size);
  UChar *text = padded_copy(data + size - text_size, text_size);
  // The library's manual leaves this check to the caller.
  if (is_valid(pattern, pattern_size) && is_valid(text, text_size))
    search(pattern, pattern_size, text, text_size);
  free(pattern);
  free(text);
  return 0;
}
