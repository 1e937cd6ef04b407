// Gives a test program its main, in the mode chosen with -D. The program
// defines consume.
#include <fcntl.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

static void consume(const uint8_t *data, size_t size);

#if defined(DRIVER)
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  consume(data, size);
  return 0;
}
#elif defined(PERSISTENT)
__AFL_FUZZ_INIT();

int main(void) {
  __AFL_INIT();
  const uint8_t *data = __AFL_FUZZ_TESTCASE_BUF;
  while (__AFL_LOOP(10000))
    consume(data, __AFL_FUZZ_TESTCASE_LEN);
  return 0;
}
#elif defined(REREADING)
int main(int count, char **arguments) {
  static uint8_t data[8192];
  while (__AFL_LOOP(10000)) {
    const int file = open(arguments[1], O_RDONLY);
    consume(data, read(file, data, sizeof data));
    close(file);
  }
  return 0;
}
#else
// Reads the file named by its argument, else stdin.
int main(int count, char **arguments) {
  static uint8_t data[8192];
#ifdef DEFERRED
  __AFL_INIT();
#endif
  const int file = count > 1 ? open(arguments[1], O_RDONLY) : 0;
  const ssize_t size = read(file, data, sizeof data);
  if (size > 0)
    consume(data, size);
  return 0;
}
#endif
