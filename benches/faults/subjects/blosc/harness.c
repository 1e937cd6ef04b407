// Decompresses the input, if its header gives its true length.
#include <blosc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// A huge allocation fails, as it would on a small machine.
const char *__asan_default_options(void) {
  return "max_allocation_size_mb=32:allocator_may_return_null=1";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < BLOSC_MIN_HEADER_LENGTH)
    return 0;
  uint8_t *file = memcpy(malloc(size), data, size);
  size_t plain, packed, block;
  blosc_cbuffer_sizes(file, &plain, &packed, &block);
  if (packed == size && plain <= 1 << 18 && block <= 1 << 18) {
    uint8_t *output = malloc(plain);
    if (blosc_decompress_ctx(file, output, plain, 1) >= 1024)
      blosc_getitem(file, 1, 3, output);
    free(output);
  }
  free(file);
  return 0;
}
