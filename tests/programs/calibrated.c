// Adds a byte to the file in RUNS for each of AFL++'s runs. With -DFLAKY, an
// input that begins otherwise than the seed takes two ways by turns.
#include "main.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

volatile int sink;

// Edges that only AFL++ sees would get the worker distrusted.
__attribute__((noinline, no_sanitize("coverage"))) static int is_odd_run(void) {
  if (!getenv("__AFL_SHM_ID"))
    return 0;
  const int file = open(getenv("RUNS"), O_WRONLY | O_APPEND | O_CREAT, 0644);
  sink = write(file, "", 1);
  const int is_odd = lseek(file, 0, SEEK_CUR) % 2;
  close(file);
  return is_odd;
}

#define ONE(value)                                                             \
  if (data[0] == (value))                                                      \
    sink = (value);
#define FOUR(value) ONE(value) ONE(value + 1) ONE(value + 2) ONE(value + 3)
#define SIXTEEN(at) FOUR(at) FOUR(at + 4) FOUR(at + 8) FOUR(at + 12)

static void consume(const uint8_t *data, size_t size) {
  sink = is_odd_run();
#ifdef FLAKY
  if (data[0] != 'a' && sink)
    sink = size;
#endif
  SIXTEEN(0) SIXTEEN(16)
}
