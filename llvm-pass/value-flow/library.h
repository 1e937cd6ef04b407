// What library functions do with values and buffers. Their code is not in the
// bitcode.
#ifndef BAYZZER_VALUE_FLOW_LIBRARY_H
#define BAYZZER_VALUE_FLOW_LIBRARY_H

#include "llvm/ADT/StringRef.h"

namespace bayzzer {

constexpr int NoArgument = -1;

struct LibraryModel {
  // Unless the effect is Ignore, the result depends on the arguments and on
  // the buffers that they point to.
  enum {
    Ignore,      // allocation, release and output
    Compute,     // nothing more
    Search,      // the result points into the first argument
    Duplicate,   // the result points to a copy
    Reallocate,  // the result is the first argument's object
    Copy,        // the other arguments and their buffers go into Buffer
    Scan,        // the first argument's buffer goes into Buffer and those after
    ChangeText,  // as Copy, into the characters of a C++ string
    ReturnInput, // the result is input
    MapInput,    // the result points to input
    ReadInput,   // input goes into Buffer
    ReadLine,    // input goes into the buffer that Buffer points to
    ScanInput,   // input goes into Buffer and the arguments after it
  } Effect;
  int Buffer = NoArgument;
  int Length = NoArgument; // of Buffer, in bytes

  bool givesInput() const { return Effect >= ReturnInput; }
};

LibraryModel modelOf(llvm::StringRef Function);

} // namespace bayzzer

#endif
