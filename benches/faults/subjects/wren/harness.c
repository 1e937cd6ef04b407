// Runs the input as a script, which has no input or output and a bounded number
// of loop steps.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <wren.h>

// A huge allocation fails, as it would on a small machine.
const char *__asan_default_options(void) {
  return "max_allocation_size_mb=32:allocator_may_return_null=1";
}

int steps_left;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *source = memcpy(calloc(size + 1, 1), data, size);
  WrenConfiguration configuration = {0};
  steps_left = 500;
  WrenVM *machine = wrenNewVM(&configuration);
  wrenInterpret(machine, "input", source);
  wrenFreeVM(machine);
  free(source);
  return 0;
}
