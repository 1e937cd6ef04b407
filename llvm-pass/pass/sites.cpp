// Finds out which accesses AddressSanitizer checked, by going back from each of
// its checks to the nearest marker.
#include "../ir.h"
#include "unit.h"

#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace bayzzer {
namespace {

bool isCheck(const CallBase &Call) {
  const Function *Callee = directCallee(Call);
  if (!Callee)
    return false;
  // Very large functions get __asan_load and __asan_store, not inline checks.
  for (const char *Prefix :
       {"__asan_report_", "__asan_mem", "__asan_load", "__asan_store"})
    if (hasPrefix(Callee->getName(), Prefix))
      return true;
  return false;
}

using Markers = DenseMap<const Instruction *, Access *>;

// The search ends at the head of the original block: a check before its first
// marker guards an access that is not the program's.
Access *accessBefore(const Instruction &Check, const Markers &Markers,
                     const SmallPtrSetImpl<const BasicBlock *> &Heads,
                     const DominatorTree &Dominators) {
  const Instruction *At = &Check;
  while (true) {
    const BasicBlock *Part = At->getParent();
    for (; At; At = At->getPrevNode())
      if (Access *Found = Markers.lookup(At))
        return Found;
    const DomTreeNode *Node = Dominators.getNode(Part);
    if (Heads.count(Part) || !Node || !Node->getIDom())
      return nullptr;
    At = Node->getIDom()->getBlock()->getTerminator();
  }
}

// Whether the check stands between the access's marker and the access itself.
bool guards(const CallBase &Check, const Access &Access,
            const DominatorTree &Dominators) {
  if (!Access.Original)
    return hasPrefix(directCallee(Check)->getName(), "__asan_mem");
  return !Dominators.dominates(Access.Original, &Check);
}

void findSites(Body &Body) {
  Markers Markers;
  for (Access &Access : Body.Accesses)
    Markers[Access.Marker] = &Access;
  SmallPtrSet<const BasicBlock *, 32> Heads;
  for (const Block &Block : Body.Blocks)
    Heads.insert(Block.Head);

  const DominatorTree Dominators(*Body.Function);
  for (BasicBlock &Part : *Body.Function)
    for (Instruction &I : Part) {
      auto *Check = dyn_cast<CallInst>(&I);
      if (!Check || !isCheck(*Check))
        continue;
      Access *Access = accessBefore(*Check, Markers, Heads, Dominators);
      if (Access && !Access->IsCheck && guards(*Check, *Access, Dominators))
        Access->Reporters.push_back(Check);
    }
}

void numberProbes(Body &Body, Unit &Unit) {
  const auto Probe = [&](unsigned Block) {
    if (Body.Blocks[Block].Probe < 0)
      Body.Blocks[Block].Probe = Unit.ProbeCount++;
  };
  // The entry block's probe says that the function ran.
  Probe(0);
  for (const Access &Access : Body.Accesses)
    if (Access.isSite())
      Probe(Access.Block);
  for (Block &Block : Body.Blocks) {
    if (conditionOf(*Block.Terminator))
      Block.Branch = Unit.BranchCount++;
    // A branch's own probe tells where it went. Other terminators have none.
    if (!isa<BranchInst>(Block.Terminator))
      for_each(Block.Successors, Probe);
    if (Block.FollowsCall)
      Probe(&Block - Body.Blocks.data());
  }
}

} // namespace

void unfortify(Module &Module) {
  for (Function &Callee : Module) {
    StringRef Name = Callee.getName();
    if (!Name.consume_back("_chk") ||
        !(hasPrefix(Name, "__mem") || hasPrefix(Name, "__st")))
      continue;
    // The last argument is the object's size, and this one means unknown.
    for (User *Each : Callee.users())
      if (auto *Call = dyn_cast<CallBase>(Each);
          Call && Call->getCalledOperand() == &Callee && !Call->arg_empty())
        if (Use &Size = *std::prev(Call->arg_end());
            Size->getType()->isIntegerTy())
          Size.set(Constant::getAllOnesValue(Size->getType()));
  }
}

void findSites(Unit &Unit) {
  for (Body &Body : Unit.Bodies) {
    if (!Body.Accesses.empty())
      findSites(Body);
    numberProbes(Body, Unit);
  }
  Unit.ProbeCount += 2 * Unit.BranchCount;
}

} // namespace bayzzer
