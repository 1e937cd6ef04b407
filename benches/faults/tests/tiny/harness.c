#include <stddef.h>

void read_record(const unsigned char *record, size_t size);

int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size) {
  if (size < 1000000)
    read_record(data, size);
  return 0;
}
