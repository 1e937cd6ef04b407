// Checks are the sites that touch no memory: assertions, UBSan's checks and
// divisions. The pass and the value-flow tools must see them alike.
#ifndef BAYZZER_CHECKS_H
#define BAYZZER_CHECKS_H

#include "ir.h"

#include "llvm/IR/CFG.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/IntrinsicInst.h"

#include <vector>

namespace bayzzer {

// Null unless it is a division of integers by a variable.
inline llvm::Value *divisorOf(const llvm::Instruction &I) {
  const bool Varies = I.isIntDivRem() && I.getType()->isIntegerTy() &&
                      !llvm::isa<llvm::Constant>(I.getOperand(1));
  return Varies ? I.getOperand(1) : nullptr;
}

inline bool isSignedDivision(const llvm::Instruction &Division) {
  return Division.getOpcode() == llvm::Instruction::SDiv ||
         Division.getOpcode() == llvm::Instruction::SRem;
}

// For a call that ends the program because a check has failed; else empty.
inline llvm::StringRef failureKind(const llvm::Instruction &I) {
  const auto *Call = llvm::dyn_cast<llvm::CallBase>(&I);
  const llvm::Function *Callee =
      Call && Call->doesNotReturn() ? directCallee(*Call) : nullptr;
  const llvm::StringRef Name = Callee ? Callee->getName() : "";
  if (Name == "llvm.ubsantrap" || hasPrefix(Name, "__ubsan_handle_"))
    return "ubsan";
  for (const char *Part : {"__assert", "__glibcxx_assert_fail",
                           "__libcpp_verbose_abort", "g_assertion_message"})
    if (Name.contains(Part))
      return "assertion";
  return "";
}

// A branch with one way to a failure.
struct Decision {
  llvm::BranchInst *Branch;
  bool FailsIf;
};

// AFL++ puts blocks of its own on the way, so plain jumps are followed back.
inline void findDecisions(const llvm::BasicBlock &Failing, int Jumps,
                          std::vector<Decision> &Found) {
  for (const llvm::BasicBlock *Before : llvm::predecessors(&Failing)) {
    auto *Branch = llvm::dyn_cast<llvm::BranchInst>(
        const_cast<llvm::Instruction *>(Before->getTerminator()));
    if (Branch && Branch->isConditional())
      Found.push_back({Branch, Branch->getSuccessor(0) == &Failing});
    else if (Branch && Jumps > 0)
      findDecisions(*Before, Jumps - 1, Found);
  }
}

inline std::vector<Decision> decisionsOf(const llvm::Instruction &Failure) {
  std::vector<Decision> Found;
  findDecisions(*Failure.getParent(), /*Jumps=*/2, Found);
  return Found;
}

} // namespace bayzzer

#endif
