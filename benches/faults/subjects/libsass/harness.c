// Compiles the input as a style sheet.
#include <sass_interface.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *source = memcpy(calloc(size + 1, 1), data, size);
  struct sass_context *context = sass_new_context();
  context->source_string = source;
  context->options.include_paths = "";
  context->options.output_style =
      size % 2 ? SASS_STYLE_COMPRESSED : SASS_STYLE_NESTED;
  sass_compile(context);
  sass_free_context(context);
  free(source);
  return 0;
}
