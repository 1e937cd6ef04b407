// Faults behind a virtual call, in an inline function, and in a handler.
#include "shape.h"

#include <memory>
#include <stdexcept>

int table[4];
int *volatile stale;
volatile int sink;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < 2)
    return 0;
  try {
    const std::unique_ptr<shapes::Shape> shape(shapes::make(data[0]));
    sink = shape->corner(data[1] % 6) + shapes::twice(data[1]);
    sink = shapes::pick(table, data[1] / 56);
  } catch (const std::invalid_argument &) {
    stale = new int;
    delete stale;
    sink = *stale; // fault: heap-use-after-free
  }
  return 0;
}
