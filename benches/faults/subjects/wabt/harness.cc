// Turns the input from a WebAssembly module into text, as wasm2wat does.
#include <cstdlib>
#include <new>
#include <stdexcept>
#include <vector>

#include "src/apply-names.h"
#include "src/binary-reader-ir.h"
#include "src/binary-reader.h"
#include "src/error-handler.h"
#include "src/generate-names.h"
#include "src/ir.h"
#include "src/stream.h"
#include "src/validator.h"
#include "src/wat-writer.h"

// A huge allocation throws, as it would on a small machine.
void *operator new(size_t size) {
  if (size > 4 << 20)
    throw std::bad_alloc();
  return malloc(size);
}
void operator delete(void *block) noexcept { free(block); }
void operator delete(void *block, size_t) noexcept { free(block); }

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) try {
  using namespace wabt;
  std::vector<uint8_t> file(data, data + size);
  ErrorHandlerNop errors;
  Features features;
  Module module;
  ReadBinaryOptions reading(features, nullptr, true, true);
  ValidateOptions validating(features);
  WriteWatOptions writing;
  writing.fold_exprs = size % 2;
  if (Failed(ReadBinaryIr("input", file.data(), size, &reading, &errors,
                          &module)) ||
      Failed(ValidateModule(nullptr, &module, &errors, &validating)))
    return 0;
  MemoryStream text;
  (void)GenerateNames(&module);
  (void)ApplyNames(&module);
  (void)WriteWat(&text, &module, &writing);
  return 0;
} catch (const std::bad_alloc &) {
  return 0;
} catch (const std::length_error &) {
  return 0;
}
