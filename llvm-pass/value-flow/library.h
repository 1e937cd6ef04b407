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
  bool scans() const { return Effect == Scan || Effect == ScanInput; }

  // Whether the call's data depends on an argument and on its buffer.
  bool reads(int Argument) const {
    if (givesInput() || Effect == Ignore || Effect == Reallocate)
      return false;
    return scans() ? Argument == 0 : Effect != Copy || Argument != Buffer;
  }
  // Whether the data goes into an argument's buffer.
  bool writes(int Argument) const {
    return scans() ? Argument >= Buffer : Argument == Buffer;
  }
  // The buffer that is written is one pointer further on.
  bool writesIndirectly() const {
    return Effect == ChangeText || Effect == ReadLine;
  }
  bool writesResultBuffer() const {
    return Effect == Duplicate || Effect == MapInput;
  }
  bool decidesResult(bool IsPointer) const {
    return !IsPointer || Effect == Search || Effect == Compute;
  }
};

LibraryModel modelOf(llvm::StringRef Function);

// It is free, or one of the forms of delete.
inline bool isRelease(llvm::StringRef Function) {
  return Function == "free" || Function.take_front(3) == "_Zd";
}

} // namespace bayzzer

#endif
