#include <cstddef>
#include <cstdint>

namespace shapes {

struct Shape {
  virtual ~Shape() = default;
  virtual int corner(size_t index) const = 0;
};

// Both units hold a copy of this.
__attribute__((noinline)) inline int pick(const int *values, size_t index) {
  return values[index]; // fault: global-buffer-overflow
}

Shape *make(uint8_t kind);
int twice(size_t index);

} // namespace shapes
