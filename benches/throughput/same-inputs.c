// Makes every campaign run the same inputs: whatever the fuzzer gives only
// chooses one of the files in $CORPUS, which goes to the real harness.
#include <dirent.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_INPUTS = 256, LONGEST_INPUT = 4096 };

int real_harness(const uint8_t *data, size_t size);

static uint8_t inputs[MOST_INPUTS][LONGEST_INPUT];
static size_t sizes[MOST_INPUTS], count;

int LLVMFuzzerInitialize(int *argument_count, char ***arguments) {
  (void)argument_count, (void)arguments;
  struct dirent **entries;
  const char *corpus = getenv("CORPUS");
  const int found = corpus ? scandir(corpus, &entries, NULL, alphasort) : 0;
  const int folder = corpus ? open(corpus, O_RDONLY) : -1;
  for (int index = 0; index < found; index += found / MOST_INPUTS + 1) {
    const int file = openat(folder, entries[index]->d_name, O_RDONLY);
    const ssize_t size = read(file, inputs[count], LONGEST_INPUT);
    if (size > 0)
      sizes[count++] = size;
    close(file);
  }
  return 0;
}

// Of 64 bytes at most, so that long mutants cost no more. Uninstrumented, or
// its count of turns would be coverage to chase.
__attribute__((noinline, disable_sanitizer_instrumentation)) static uint32_t
hash_of(const uint8_t *data, size_t size) {
  uint32_t hash = size;
  for (size_t index = 0; index < size; index += 1 + size / 64)
    hash = hash * 31 + data[index];
  return hash * 0x9e3779b1 >> 8;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const size_t chosen = hash_of(data, size) % count;
  return real_harness(inputs[chosen], sizes[chosen]);
}
