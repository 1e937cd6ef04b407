// Decodes the first frames of the input, seeks, and decodes some more.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#define STB_VORBIS_HEADER_ONLY
#include <stb_vorbis.c>

// A huge allocation fails, as it would on a small machine.
const char *__asan_default_options(void) {
  return "max_allocation_size_mb=32:allocator_may_return_null=1";
}

static void decode(stb_vorbis *stream) {
  static short samples[4096];
  for (int frame = 0; frame < 6; frame++)
    if (!stb_vorbis_get_frame_short_interleaved(stream, 2, samples, 4096))
      return;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  uint8_t *file = memcpy(malloc(size), data, size);
  int error;
  stb_vorbis *stream = stb_vorbis_open_memory(file, size, &error, NULL);
  if (stream) {
    decode(stream);
    if (stb_vorbis_seek(stream, 300))
      decode(stream);
    stb_vorbis_close(stream);
  }
  free(file);
  return 0;
}
