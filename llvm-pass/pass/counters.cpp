// AFL++'s counters of edges: which accesses are theirs, and how they cost less
// for the same counts.
#include "../ir.h"
#include "unit.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace bayzzer {
namespace {

constexpr unsigned MostBlocksInTightLoop = 200;

bool isFuzzers(const Value *Object) {
  if (const auto *Load = dyn_cast<LoadInst>(Object))
    return Load->getPointerOperand()->getName() == "__afl_area_ptr";
  // Guards are addressed by integer arithmetic on the array's address.
  while (const auto *Expression = dyn_cast<ConstantExpr>(Object))
    Object = Expression->getOperand(0);
  return isa<GlobalValue>(Object) && isInstrumentation(Object->getName());
}

// Elsewhere the branches gain little, and can double the time of a build.
bool isTight(const Loop *Around) {
  return Around && (Around->isInnermost() ||
                    Around->getNumBlocks() <= MostBlocksInTightLoop);
}

// Null unless Count is some value, with 1 in place of 0.
Value *beforeSkippingZero(Value *Count) {
  Value *Sum, *Carry;
  if (match(Count, m_Intrinsic<Intrinsic::umax>(m_Value(Sum), m_One())))
    return Sum;
  // As older releases have it.
  if (!match(Count, m_Add(m_Value(Sum), m_ZExt(m_Value(Carry)))))
    return nullptr;
  const auto *Test = dyn_cast<ICmpInst>(Carry);
  const bool IsZeroTest = Test && Test->getPredicate() == ICmpInst::ICMP_EQ &&
                          Test->getOperand(0) == Sum &&
                          match(Test->getOperand(1), m_Zero());
  return IsZeroTest ? Sum : nullptr;
}

// A counter skips 0 when it wraps. AFL++ computes that at each count, and a
// loop then waits for the result in each round.
void skipZeroByBranch(StoreInst &Store) {
  Value *Count = Store.getValueOperand(), *Sum = beforeSkippingZero(Count);
  if (!Sum)
    return;
  Store.setOperand(0, Sum);
  Instruction *Next = Store.getNextNode();
  IRBuilder<> Builder(Next);
  Builder.SetInsertPoint(seldomIf(Builder.CreateIsNull(Sum), Next));
  Builder.CreateStore(ConstantInt::get(Sum->getType(), 1),
                      Store.getPointerOperand());
  RecursivelyDeleteTriviallyDeadInstructions(Count);
}

} // namespace

bool belongsToFuzzer(const Value *Address) {
  // The optimiser merges the counting of several edges.
  SmallSetVector<const Value *, 8> Objects;
  const auto Add = [&](const Value *Each) {
    Objects.insert(getUnderlyingObject(Each));
  };
  Add(Address);
  for (size_t Done = 0; Done < Objects.size(); ++Done) {
    const Value *Object = Objects[Done];
    if (const auto *Select = dyn_cast<SelectInst>(Object))
      for_each(drop_begin(Select->operands()), Add);
    else if (const auto *Phi = dyn_cast<PHINode>(Object))
      for_each(Phi->incoming_values(), Add);
    else if (!isFuzzers(Object))
      return false;
  }
  return true;
}

void exemptCounters(Module &Module) {
  MDNode *Empty = MDNode::get(Module.getContext(), {});
  for (Function &Function : Module)
    for (Instruction &Each : instructions(Function))
      if (const Value *Address = getLoadStorePointerOperand(&Each);
          Address && belongsToFuzzer(Address))
        Each.setMetadata("nosanitize", Empty);
}

void quickenCounters(Function &Function) {
  const LoopInfo Loops{DominatorTree(Function)};
  std::vector<StoreInst *> Stores;
  for (Instruction &Each : instructions(Function)) {
    auto *Store = dyn_cast<StoreInst>(&Each);
    if (Store && belongsToFuzzer(Store->getPointerOperand()) &&
        isTight(Loops.getLoopFor(Store->getParent())))
      Stores.push_back(Store);
  }
  for (StoreInst *Store : Stores)
    skipZeroByBranch(*Store);
}

} // namespace bayzzer
