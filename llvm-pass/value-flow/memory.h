// Links stores to the loads that may see them. Pointers that are copied to one
// another share a region, as in Steensgaard's analysis, which keeps the cost
// near linear; within a region, byte offsets keep fields apart.
#ifndef BAYZZER_VALUE_FLOW_MEMORY_H
#define BAYZZER_VALUE_FLOW_MEMORY_H

#include "facts.h"

#include <cstdint>
#include <map>
#include <vector>

namespace bayzzer {

struct Place {
  unsigned Region;
  int64_t Offset = 0;

  Place operator+(int64_t Bytes) const { return {Region, Offset + Bytes}; }
};

// The size of an access that may go anywhere after its start.
constexpr uint64_t Unbounded = ~uint64_t(0);

struct Span {
  Place Start;
  uint64_t Size = Unbounded;
  // Pointers are kept apart from other data, or every buffer operation would
  // seem to overwrite them.
  bool HoldsPointer = false;
};

class Memory {
public:
  explicit Memory(Facts &Out) : Out(Out) {}

  Place fresh();
  // Where the pointer stored at Holder points.
  Place pointee(Place Holder);
  // One pointer may have both values.
  void alias(Place Left, Place Right);
  // As alias, for an assignment that may move a cursor along its buffer.
  void assign(Place Cursor, Place Value);
  void copyPointers(Place From, Place To, uint64_t Size);

  void write(Variable Value, Span Where);
  void read(Span Where, Variable Value);

  // Adds the flows through memory. Call it once, last.
  void connect();

private:
  struct Region {
    Place Parent;
    std::map<int64_t, Place> Pointees;
  };
  struct Transfer {
    Span Where;
    Variable Value;
  };
  struct Pair {
    Place Left, Right;
    uint64_t Size = 0;
  };

  Place resolve(Place Where);
  void merge(Place Left, Place Right);
  void mergeDeferred();
  void sharePointees(Place From, Place To, uint64_t Size);
  void normalise(std::vector<Transfer> &Transfers);
  void connect(llvm::ArrayRef<Transfer> Writes, llvm::ArrayRef<Transfer> Reads);

  Facts &Out;
  std::vector<Region> Regions;
  std::vector<Pair> Interior, Assignments, Copies;
  std::vector<Place> Cursors;
  std::vector<Transfer> Writes, Reads;
};

} // namespace bayzzer

#endif
