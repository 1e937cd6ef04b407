// SPDX-License-Identifier: AGPL-3.0-or-later
#include "stale.h"

#include "../ir.h"
#include "../value-flow/library.h"
#include "../value-flow/values.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/InstIterator.h"

#include <fstream>

using namespace llvm;

namespace bayzzer {
namespace {

// Of the heap, each by SVF's number for the call that allocates it.
using Objects = SVF::NodeBS;

class Releases {
public:
  Releases(const Module &Program, SVF::PointerAnalysis &Pointers)
      : Pointers(Pointers) {
    SetVector<const Function *> Changed;
    DenseMap<const Function *, SetVector<const Function *>> Callers;
    for (const Function &Caller : Program)
      for (const Instruction &I : instructions(Caller))
        if (const auto *Call = dyn_cast<CallBase>(&I)) {
          if (Within[&Caller] |= releasedBy(*Call))
            Changed.insert(&Caller);
          for (const Function *Callee : calleesOf(*Call))
            Callers[Callee].insert(&Caller);
        }
    while (!Changed.empty()) {
      const Function *Callee = Changed.pop_back_val();
      for (const Function *Caller : Callers[Callee])
        if (Within[Caller] |= Within[Callee])
          Changed.insert(Caller);
    }
  }

  // Whether its object may go on some way from its definition to the use.
  bool mayBeStale(const Value *Pointer, const Instruction &Use) {
    const Objects Own = objectsOf(Pointer);
    const Value *Definition = representative(Pointer);
    SmallPtrSet<const BasicBlock *, 16> Seen;
    std::vector<std::pair<const BasicBlock *, const Instruction *>> Pending{
        {Use.getParent(), Use.getPrevNode()}};
    while (!Own.empty() && !Pending.empty()) {
      auto [Block, Earlier] = Pending.back();
      Pending.pop_back();
      for (; Earlier && Earlier != Definition; Earlier = Earlier->getPrevNode())
        if (const auto *Call = dyn_cast<CallBase>(Earlier);
            Call && during(*Call).intersects(Own))
          return true;
      for (const BasicBlock *Before : predecessors(Block))
        if (!Earlier && Seen.insert(Before).second)
          Pending.emplace_back(Before, &Before->back());
    }
    return false;
  }

private:
  Objects objectsOf(const Value *Pointer) {
    Objects Found;
    if (Pointer->getType()->isPointerTy() && Modules.hasValueNode(Pointer))
      for (const SVF::NodeID Object :
           Pointers.getPts(Modules.getValueNode(Pointer)))
        if (Pointers.isHeapMemObj(Object))
          Found.set(Pointers.getBaseObjVarID(Object));
    return Found;
  }

  Objects releasedBy(const CallBase &Call) {
    const Function *Callee = directCallee(Call);
    const StringRef Name = Callee ? Callee->getName() : "";
    const bool Releases =
        isRelease(Name) || modelOf(Name).Effect == LibraryModel::Reallocate;
    return Releases && Call.arg_size() ? objectsOf(Call.getArgOperand(0))
                                       : Objects();
  }

  std::vector<const Function *> calleesOf(const CallBase &Call) {
    if (const Function *Callee = directCallee(Call))
      return isDefinedByProgram(*Callee) ? std::vector{Callee}
                                         : std::vector<const Function *>();
    std::vector<const Function *> Found;
    if (Call.isInlineAsm())
      return Found;
    const SVF::CallICFGNode *Node = Modules.getCallICFGNode(&Call);
    if (Pointers.hasIndCSCallees(Node))
      for (const SVF::FunObjVar *Callee : Pointers.getIndCSCallees(Node))
        Found.push_back(dyn_cast<Function>(Modules.getLLVMValue(Callee)));
    return Found;
  }

  const Objects &during(const CallBase &Call) {
    const auto [Entry, IsNew] = ByCall.try_emplace(&Call);
    if (IsNew) {
      Entry->second = releasedBy(Call);
      for (const Function *Callee : calleesOf(Call))
        Entry->second |= Within[Callee];
    }
    return Entry->second;
  }

  SVF::LLVMModuleSet &Modules = *SVF::LLVMModuleSet::getLLVMModuleSet();
  SVF::PointerAnalysis &Pointers;
  // What may be released while each runs.
  std::unordered_map<const Function *, Objects> Within;
  std::unordered_map<const CallBase *, Objects> ByCall;
};

} // namespace

Error addStaleSites(const Module &Program, SVF::PointerAnalysis &Pointers,
                    StringRef Folder) {
  Releases Known(Program, Pointers);
  std::ofstream Out(Folder.str() + "/Trait.facts", std::ios::app);
  for (const Function &Function : Program)
    for (const Instruction &I : instructions(Function))
      if (const StringRef Site = siteOf(I);
          !Site.empty() && any_of(operandsOfSite(I), [&](const Value *Operand) {
            return Known.mayBeStale(Operand, I);
          }))
        Out << Site.str() << "\tstale\n";
  return Out.flush() ? Error::success()
                     : createStringError("cannot write Trait.facts");
}

} // namespace bayzzer
