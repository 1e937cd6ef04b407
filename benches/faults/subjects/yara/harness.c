// Compiles the input as rules, and scans a short text with them.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <yara.h>

// A huge allocation fails, as it would on a small machine.
const char *__asan_default_options(void) {
  return "max_allocation_size_mb=32:allocator_may_return_null=1";
}

static const char TEXT[] =
    "Dear reader, order 4711 of 12 apples is on its way.\n"
    "a\0p\0p\0l\0e\0 Regards, the shop";

static int on_result(int message, void *rule, void *unused) {
  return CALLBACK_CONTINUE;
}

int LLVMFuzzerInitialize(int *count, char ***arguments) {
  return yr_initialize();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *source = memcpy(calloc(size + 1, 1), data, size);
  YR_COMPILER *compiler;
  YR_RULES *rules;
  if (yr_compiler_create(&compiler) == ERROR_SUCCESS) {
    compiler->allow_includes = 0;
    if (yr_compiler_add_string(compiler, source, NULL) == 0 &&
        yr_compiler_get_rules(compiler, &rules) == ERROR_SUCCESS) {
      yr_rules_scan_mem(rules, (uint8_t *)TEXT, sizeof TEXT, 0, on_result, NULL,
                        0);
      yr_rules_destroy(rules);
    }
    yr_compiler_destroy(compiler);
  }
  free(source);
  return 0;
}
