// Turns one unit's instructions into flows, memory transfers and calls.
#ifndef BAYZZER_VALUE_FLOW_UNIT_READER_H
#define BAYZZER_VALUE_FLOW_UNIT_READER_H

#include "calls.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/IR/Module.h"

namespace bayzzer {

// What all units add to.
struct Graph {
  Facts Out;
  Memory Heap{Out};
  Calls CallGraph{Out, Heap};
  llvm::StringMap<Place> Globals;
};

// Name tells this unit's static symbols from those of others.
void readUnit(const llvm::Module &Unit, llvm::StringRef Name, Graph &Graph);

} // namespace bayzzer

#endif
