// A check's margin is how far its operands are from making it fail: 0 if it
// does, and 1 at the last value that passes.
#include "../checks.h"
#include "unit.h"

#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace bayzzer {
namespace {

// How many "and"s, "or"s and "not"s deep a condition is followed.
constexpr int ConditionDepth = 4;
// The plugin takes no greater room.
constexpr uint64_t GreatestMargin = UINT32_MAX;

bool isNumber(const Value *Operand) {
  return Operand->getType()->isIntegerTy() &&
         Operand->getType()->getIntegerBitWidth() <= 64;
}

bool isAddress(const Value *Operand) {
  if (const auto *Sum = dyn_cast<BinaryOperator>(Operand))
    return Sum->getOpcode() == Instruction::Add &&
           any_of(Sum->operands(),
                  [](const Value *Part) { return isa<PtrToIntInst>(Part); });
  return Operand->getType()->isPointerTy() || isa<PtrToIntInst>(Operand);
}

// Null unless it says by degrees how near it is to being FailsIf.
ICmpInst *gradedComparison(Value *Condition, bool FailsIf) {
  auto *Comparison = dyn_cast<ICmpInst>(Condition);
  if (!Comparison)
    return nullptr;
  const Value *Left = Comparison->getOperand(0);
  // An address alone differs from run to run.
  if (isAddress(Left))
    return Comparison->isRelational() && isAddress(Comparison->getOperand(1)) &&
                   Left->getType()->isPointerTy()
               ? Comparison
               : nullptr;
  const bool FailsIfUnequal = Comparison->getPredicate() ==
                              (FailsIf ? ICmpInst::ICMP_NE : ICmpInst::ICMP_EQ);
  return isNumber(Left) && !FailsIfUnequal ? Comparison : nullptr;
}

WithOverflowInst *overflowOf(Value *Condition, bool FailsIf) {
  auto *Flag = dyn_cast<ExtractValueInst>(Condition);
  auto *Operation =
      Flag ? dyn_cast<WithOverflowInst>(Flag->getAggregateOperand()) : nullptr;
  return Operation && FailsIf && isNumber(Operation->getLHS()) ? Operation
                                                               : nullptr;
}

bool isGraded(Value *Condition, bool FailsIf, int Depth) {
  Value *Left, *Right;
  if (Depth > 0 && match(Condition, m_Not(m_Value(Left))))
    return isGraded(Left, !FailsIf, Depth - 1);
  if (Depth > 0 &&
      (match(Condition, m_LogicalAnd(m_Value(Left), m_Value(Right))) ||
       match(Condition, m_LogicalOr(m_Value(Left), m_Value(Right)))))
    return isGraded(Left, FailsIf, Depth - 1) ||
           isGraded(Right, FailsIf, Depth - 1);
  return gradedComparison(Condition, FailsIf) || overflowOf(Condition, FailsIf);
}

// It computes in 128 bits, where no difference of two words overflows.
class Margins {
public:
  explicit Margins(IRBuilder<> &Builder)
      : Builder(Builder), Wide(Builder.getInt128Ty()) {}

  Value *of(Value *Condition, bool FailsIf, int Depth) {
    Value *Left, *Right;
    if (!isGraded(Condition, FailsIf, Depth))
      return Builder.CreateSelect(Builder.CreateFreeze(Condition),
                                  number(!FailsIf), number(FailsIf));
    if (ICmpInst *Comparison = gradedComparison(Condition, FailsIf))
      return bounded(of(*Comparison, FailsIf));
    if (WithOverflowInst *Operation = overflowOf(Condition, FailsIf))
      return bounded(of(*Operation));
    if (match(Condition, m_Not(m_Value(Left))))
      return of(Left, !FailsIf, Depth - 1);
    const bool IsOr =
        match(Condition, m_LogicalOr(m_Value(Left), m_Value(Right)));
    if (!IsOr)
      match(Condition, m_LogicalAnd(m_Value(Left), m_Value(Right)));
    if (IsOr != FailsIf)
      return bounded(Builder.CreateAdd(of(Left, FailsIf, Depth - 1),
                                       of(Right, FailsIf, Depth - 1)));
    // Either part fails it. One without degrees would always be the nearer.
    if (!isGraded(Left, FailsIf, Depth - 1))
      return of(Right, FailsIf, Depth - 1);
    if (!isGraded(Right, FailsIf, Depth - 1))
      return of(Left, FailsIf, Depth - 1);
    return least(of(Left, FailsIf, Depth - 1), of(Right, FailsIf, Depth - 1));
  }

  Value *ofDivisor(Value *Divisor, bool IsSigned) {
    return bounded(magnitude(widened(Divisor, IsSigned)));
  }

private:
  Value *of(const ICmpInst &Comparison, bool FailsIf) {
    const bool IsSigned = !Comparison.isUnsigned();
    Value *Difference =
        Builder.CreateSub(widened(Comparison.getOperand(0), IsSigned),
                          widened(Comparison.getOperand(1), IsSigned));
    if (Comparison.isEquality())
      return magnitude(Difference);
    const ICmpInst::Predicate Failing =
        FailsIf ? Comparison.getPredicate() : Comparison.getInversePredicate();
    if (ICmpInst::isGT(Failing) || ICmpInst::isGE(Failing))
      Difference = Builder.CreateNeg(Difference);
    return Builder.CreateAdd(Difference,
                             number(ICmpInst::isStrictPredicate(Failing)));
  }

  Value *of(const WithOverflowInst &Operation) {
    const bool IsSigned = Operation.isSigned();
    const unsigned Bits = Operation.getLHS()->getType()->getIntegerBitWidth();
    Value *Result = Builder.CreateBinOp(Operation.getBinaryOp(),
                                        widened(Operation.getLHS(), IsSigned),
                                        widened(Operation.getRHS(), IsSigned));
    const APInt Above = APInt::getOneBitSet(128, Bits - IsSigned);
    const APInt Below = (IsSigned ? -Above : APInt(128, 0)) - 1;
    return least(Builder.CreateSub(Builder.getInt(Above), Result),
                 Builder.CreateSub(Result, Builder.getInt(Below)));
  }

  // The program may never look at a part, which may then be poison.
  Value *widened(Value *Operand, bool IsSigned) {
    Operand = Builder.CreateFreeze(Operand);
    if (Operand->getType()->isPointerTy())
      Operand = Builder.CreatePtrToInt(Operand, Builder.getInt64Ty());
    return Builder.CreateIntCast(Operand, Wide, IsSigned);
  }

  Value *number(uint64_t Number) { return ConstantInt::get(Wide, Number); }

  Value *least(Value *Left, Value *Right) {
    return Builder.CreateBinaryIntrinsic(Intrinsic::smin, Left, Right);
  }

  Value *greatest(Value *Left, Value *Right) {
    return Builder.CreateBinaryIntrinsic(Intrinsic::smax, Left, Right);
  }

  Value *magnitude(Value *Number) {
    return greatest(Number, Builder.CreateNeg(Number));
  }

  Value *bounded(Value *Margin) {
    return least(greatest(Margin, number(0)), number(GreatestMargin));
  }

  IRBuilder<> &Builder;
  IntegerType *Wide;
};

} // namespace

bool hasMargin(const Decision &Decision) {
  return isGraded(Decision.Branch->getCondition(), Decision.FailsIf,
                  ConditionDepth);
}

Value *marginOf(IRBuilder<> &Builder, const Decision &Decision) {
  return Margins(Builder).of(Decision.Branch->getCondition(), Decision.FailsIf,
                             ConditionDepth);
}

Value *marginOfDivision(IRBuilder<> &Builder, const Instruction &Division) {
  return Margins(Builder).ofDivisor(divisorOf(Division),
                                    isSignedDivision(Division));
}

} // namespace bayzzer
