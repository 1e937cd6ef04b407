// Decodes the start of the input as FLAC or WAV, then seeks in it.
#include <dr_flac.h>
#include <dr_wav.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// A huge allocation fails, as it would on a small machine.
const char *__asan_default_options(void) {
  return "max_allocation_size_mb=32:allocator_may_return_null=1";
}

enum { FRAMES = 2048 };

static void on_metadata(void *unused, drflac_metadata *metadata) {}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  uint8_t *file = memcpy(malloc(size), data, size);
  drflac *flac =
      drflac_open_memory_with_metadata(file, size, on_metadata, NULL);
  if (flac) {
    int32_t *samples = malloc(FRAMES * flac->channels * sizeof *samples);
    drflac_read_pcm_frames_s32(flac, FRAMES, samples);
    if (drflac_seek_to_pcm_frame(flac, 300))
      drflac_read_pcm_frames_f32(flac, 100, (float *)samples);
    free(samples);
    drflac_close(flac);
  }
  drwav *wav = drwav_open_memory(file, size);
  if (wav && wav->channels <= 64) {
    float *samples = malloc(FRAMES * wav->channels * sizeof *samples);
    drwav_read_pcm_frames_f32(wav, FRAMES, samples);
    if (drwav_seek_to_pcm_frame(wav, 300))
      drwav_read_pcm_frames_s16(wav, 100, (int16_t *)samples);
    free(samples);
  }
  if (wav)
    drwav_close(wav);
  free(file);
  return 0;
}
