// Probes that the plugin switches on at run time, one for each branch. While
// one is off, it costs a compare and a jump that is never taken.
#include "../layout.h"
#include "unit.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace bayzzer {
namespace {

// How many "and"s and "or"s deep a condition is searched for comparisons.
constexpr int ConditionDepth = 2;

// The difference of what a condition compares; of several, the sum.
Value *differenceOf(Value *Condition, IRBuilder<> &Builder, int Depth) {
  using namespace PatternMatch;
  Type *Word = Builder.getInt64Ty();
  Value *Left, *Right;
  if (Depth > 0 && Condition->getType()->isIntegerTy(1) &&
      (match(Condition, m_LogicalAnd(m_Value(Left), m_Value(Right))) ||
       match(Condition, m_LogicalOr(m_Value(Left), m_Value(Right)))))
    return Builder.CreateAdd(differenceOf(Left, Builder, Depth - 1),
                             differenceOf(Right, Builder, Depth - 1));
  if (const auto *Comparison = dyn_cast<ICmpInst>(Condition)) {
    Left = Comparison->getOperand(0), Right = Comparison->getOperand(1);
    if (Left->getType()->isIntegerTy())
      return Builder.CreateSExtOrTrunc(Builder.CreateSub(Left, Right), Word);
    // An address alone differs from run to run.
    if (!isa<Constant>(Right))
      return Builder.CreateSub(Builder.CreatePtrToInt(Left, Word),
                               Builder.CreatePtrToInt(Right, Word));
  }
  return Builder.CreateZExtOrTrunc(Condition, Word);
}

void addBranchProbe(const Block &Block, GlobalVariable *Descriptor,
                    Function *Observer) {
  Value *Condition = conditionOf(*Block.Terminator);
  // Before the comparison if that comes last, so that it still fuses with its
  // jump. The slow path then makes the comparison for itself.
  auto *Last = dyn_cast<CmpInst>(Condition);
  if (Last && Last->getNextNonDebugInstruction() != Block.Terminator)
    Last = nullptr;
  Instruction *Before = Last ? Last : Block.Terminator;

  IRBuilder<> Builder(Before);
  Value *Switch = Builder.CreateLoad(Builder.getInt8Ty(),
                                     byteOf(Builder, Descriptor,
                                            offsetof(bayzzer_unit, switches),
                                            Block.Branch));
  Builder.SetInsertPoint(SplitBlockAndInsertIfThen(
      Builder.CreateIsNotNull(Switch), Before, /*Unreachable=*/false,
      MDBuilder(Builder.getContext()).createBranchWeights(1, 1 << 20)));
  if (Last)
    Condition = Builder.Insert(Last->clone());
  Value *Event = Builder.getInt32(2 * Block.Branch);
  if (isa<BranchInst>(Block.Terminator))
    Event = Builder.CreateOr(
        Builder.CreateZExt(Condition, Builder.getInt32Ty()), Event);
  Builder
      .CreateCall(Observer,
                  {Event, differenceOf(Condition, Builder, ConditionDepth)})
      ->setCallingConv(CallingConv::PreserveMost);
}

} // namespace

Value *conditionOf(Instruction &Terminator) {
  if (auto *Switch = dyn_cast<SwitchInst>(&Terminator))
    return Switch->getCondition();
  auto *Branch = dyn_cast<BranchInst>(&Terminator);
  return Branch && Branch->isConditional() ? Branch->getCondition() : nullptr;
}

void addBranchProbes(const Unit &Unit, Module &Module,
                     GlobalVariable *Descriptor) {
  if (Unit.BranchCount == 0)
    return;
  IRBuilder<> Builder(Module.getContext());
  Function *Observer =
      addObserver(Module, "__bayzzer_branch", Descriptor,
                  {Builder.getInt32Ty(), Builder.getInt64Ty()});
  for (const Body &Body : Unit.Bodies)
    for (const Block &Block : Body.Blocks)
      if (Block.Branch >= 0)
        addBranchProbe(Block, Descriptor, Observer);
}

} // namespace bayzzer
