// Parses the input as a configuration, and writes it out in every style.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <ucl.h>

// A huge allocation fails, as it would on a small machine.
const char *__asan_default_options(void) {
  return "max_allocation_size_mb=32:allocator_may_return_null=1";
}

static bool on_macro(const unsigned char *text, size_t size,
                     const ucl_object_t *arguments, void *unused) {
  return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  unsigned char *source = memcpy(malloc(size), data, size);
  struct ucl_parser *parser = ucl_parser_new(0);
  ucl_parser_register_variable(parser, "FILENAME", "input");
  ucl_parser_register_variable(parser, "CURDIR", "/etc");
  ucl_parser_register_variable(parser, "ABI", "x86-64");
  ucl_parser_register_macro(parser, "note", on_macro, NULL);
  if (ucl_parser_add_chunk(parser, source, size)) {
    ucl_object_t *top = ucl_parser_get_object(parser);
    if (top) {
      for (int style = UCL_EMIT_JSON; style <= UCL_EMIT_YAML; style++)
        free(ucl_object_emit(top, style));
      ucl_object_unref(top);
    }
  }
  ucl_parser_free(parser);
  free(source);
  return 0;
}
