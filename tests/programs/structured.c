// A harness with a mutator and a cross-over of its own, which keep a checksum
// right. As libprotobuf-mutator's does, the mutator has LLVMFuzzerMutate change
// one field at a time: a number in place, or a string that may be empty.
#include "sealed.h"

#include <stdlib.h>
#include <unistd.h>

enum { NUMBER = SEAL, CROSSED = NUMBER + 4, TEXT };

__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *, size_t, size_t);

static size_t shortest;
char table[8];

int LLVMFuzzerInitialize(int *count, char ***arguments) {
  shortest = TEXT;
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most,
                               unsigned seed) {
#ifdef FLAW
  if (seed % 512 == 0)
    FLAW;
#endif
  if (!shortest)
    abort();
  if (!length_if_sealed(data, size) || size < shortest)
    memset(data, 0, size = shortest);
  if (seed % 2) {
    uint32_t number;
    memcpy(&number, data + NUMBER, sizeof number);
    LLVMFuzzerMutate((uint8_t *)&number, sizeof number, sizeof number);
    memcpy(data + NUMBER, &number, sizeof number);
  } else {
    size = TEXT + LLVMFuzzerMutate(data + TEXT, size - TEXT, most - TEXT);
  }
  seal(data, size);
  return size;
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size,
                                 const uint8_t *second, size_t second_size,
                                 uint8_t *out, size_t most, unsigned seed) {
  if (!length_if_sealed(first, first_size) || first_size < TEXT ||
      !length_if_sealed(second, second_size) || second_size < TEXT)
    return 0;
  memcpy(out, first, first_size);
  out[CROSSED] = memcmp(first + NUMBER, second + NUMBER, 4) != 0;
  seal(out, first_size);
  return first_size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (length_if_sealed(data, size) < TEXT)
    return 0;
  char text[40], *volatile place = table;
  uint32_t number;
  memcpy(&number, data + NUMBER, sizeof number);
  memcpy(text, data + TEXT, size - TEXT); // fault: stack-buffer-overflow
  if (number == 1 << 20)
    place[8] = text[0]; // fault: global-buffer-overflow
  if (data[CROSSED] && size == TEXT + 3)
    place[9] = text[1]; // fault: global-buffer-overflow
  return 0;
}
