// AFL++'s driver passes over an empty file, and cuts one at 1 MiB. For a replay
// of such an input, this calls the harness in the driver's place.
#define _GNU_SOURCE
#include "shadow.h"

#include <stdio.h>
#include <stdlib.h>

__attribute__((weak)) int LLVMFuzzerInitialize(int *count, char ***words);

void __bayzzer_run_whole_input(int count, char **words) {
  const char *path = getenv(BAYZZER_WHOLE_INPUT_VARIABLE);
  if (!path)
    return;
  // A program that the harness starts has inputs of its own.
  unsetenv(BAYZZER_WHOLE_INPUT_VARIABLE);
  if (LLVMFuzzerInitialize)
    LLVMFuzzerInitialize(&count, &words);
  FILE *file = &__bayzzer_harness ? fopen(path, "rb") : NULL;
  if (!file || fseek(file, 0, SEEK_END) != 0)
    _Exit(1);
  const size_t size = ftell(file);
  uint8_t *data = malloc(size);
  rewind(file);
  if (fread(data, 1, size, file) != size)
    abort();
  fclose(file);
  // ASan may allow one byte where none was asked for.
  if (size == 0)
    __asan_poison_memory_region(data, 1);
  __bayzzer_harness(data, size);
  free(data);
  exit(0);
}
