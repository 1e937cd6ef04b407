// Which IR values are variables, in the same way for both back ends.
#ifndef BAYZZER_VALUE_FLOW_VALUES_H
#define BAYZZER_VALUE_FLOW_VALUES_H

#include "llvm/IR/InstrTypes.h"

#include <string>
#include <vector>

namespace bayzzer {

// Casts and constant offsets change nothing that the model can tell apart.
const llvm::Value *representative(const llvm::Value *Value);

// False for constants, fixed addresses and calls without a result.
bool varies(const llvm::Value &Value);

// A call through which no value of the program passes.
bool isPlumbing(const llvm::CallBase &Call);

// A call whose result depends on its operands alone, like an operator's.
bool isOperator(const llvm::CallBase &Call);

// The values that decide where a site's access goes and how long it is: base
// pointers, indices and lengths. For a check, those that it tests. Never empty.
std::vector<const llvm::Value *> operandsOfSite(const llvm::Instruction &Site);

// The job's notes are put on the IR itself, where they outlive linking.
void markSite(llvm::Instruction &Access, llvm::StringRef Name);
llvm::StringRef siteOf(const llvm::Instruction &Access); // empty if it is none
void markLookedUp(llvm::Function &Function);

void markDefinedByProgram(llvm::Function &Function);
bool isDefinedByProgram(const llvm::Function &Function);

// Its address is taken, or dlsym may find it.
bool mayBeCalledIndirectly(const llvm::Function &Function);

} // namespace bayzzer

#endif
