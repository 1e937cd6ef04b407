// Keeps each fault at its own source line, whatever the optimiser does.
#ifndef BAYZZER_PASS_LINES_H
#define BAYZZER_PASS_LINES_H

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Module.h"

#include <vector>

namespace bayzzer {

// Where the source loads and stores, noted before any optimisation.
class SourceAccesses {
public:
  struct Entry {
    const llvm::DILocation *At;
    unsigned Opcode;
  };

  void note(const llvm::Module &Module);
  llvm::ArrayRef<Entry> in(const llvm::DILocation &Anywhere) const;

private:
  llvm::DenseMap<const llvm::DISubprogram *, std::vector<Entry>> ByFunction;
};

// Before optimising: gives each of UBSan's checks a trap of its own, and keeps
// calls such as abort from being merged.
void keepEndingsApart(llvm::Module &Module);

using Continuations = llvm::DenseSet<const llvm::BasicBlock *>;

// After optimising: starts a block at the line after each call that may not
// return, so that all lines of a block have run if its start has.
Continuations splitAfterCalls(llvm::Module &Module);

// After optimising: gives a line to each access that has lost its own, so that
// its site and ASan's report name the same one.
void restoreLines(llvm::Module &Module, const SourceAccesses &Source);

} // namespace bayzzer

#endif
