// Its fault needs a long input. Under the fuzzer, it adds the hash of each
// input that has the fault to the file "ran".
#include "main.h"

#include <stdlib.h>

char table[8];
volatile int sink;

static void consume(const uint8_t *data, size_t size) {
  if (size < 4096 || data[0] == 'A')
    return;
  uint64_t hash = 0;
  for (size_t index = 0; index < size; ++index)
    hash = hash * 31 + data[index] + 1;
  if (getenv("__AFL_SHM_ID"))
    sink = write(open("ran", O_WRONLY | O_APPEND), &hash, sizeof hash);
  sink = table[8 + (data[1] & 1)]; // fault: global-buffer-overflow
}
