// Gives a harness many inputs from one file, as AFL++'s driver would from a
// file each. Making and removing those takes longer than most harnesses do.
#define _GNU_SOURCE
#include "shadow.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// To abort is to have each input run alone.
void __bayzzer_run_bundle(void) {
  const char *path = getenv(BAYZZER_BUNDLE_VARIABLE);
  if (!path)
    return;
  const int file = open(path, O_RDONLY);
  // A program that the harness starts has inputs of its own.
  unsetenv(BAYZZER_BUNDLE_VARIABLE);
  struct stat bundle;
  if (fstat(file, &bundle) != 0 || !&__bayzzer_harness ||
      !__asan_poison_memory_region)
    abort();
  const uint8_t *next =
      mmap(NULL, bundle.st_size, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  uint8_t *data = malloc(BAYZZER_LARGEST_INPUT);
  if (next == MAP_FAILED || !data)
    abort();
  __asan_poison_memory_region(data, BAYZZER_LARGEST_INPUT);
  for (const uint8_t *end = next + bundle.st_size; next < end;) {
    uint32_t size;
    memcpy(&size, next, sizeof size);
    __asan_unpoison_memory_region(data, size);
    memcpy(data, next + sizeof size, size);
    __bayzzer_harness(data, size);
    __asan_poison_memory_region(data, size);
    next += sizeof size + size;
  }
  free(data);
}
