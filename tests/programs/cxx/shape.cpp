#include "shape.h"

#include <stdexcept>

namespace shapes {

int sides[4];

struct Square : Shape {
  int corners[4] = {};
  int corner(size_t index) const override {
    return corners[index]; // fault: heap-buffer-overflow
  }
};

struct Point : Shape {
  int corner(size_t) const override { return 0; }
};

Shape *make(uint8_t kind) {
  if (kind % 4 == 0)
    throw std::invalid_argument("no such shape");
  return kind % 4 == 1 ? static_cast<Shape *>(new Square) : new Point;
}

int twice(size_t index) { return 2 * pick(sides, index % 4); }

} // namespace shapes
