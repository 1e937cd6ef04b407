// Probes that the plugin switches on at run time, one for each branch. While
// one is off, it costs a compare and a jump that is never taken.
#include "../ir.h"
#include "../layout.h"
#include "unit.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

#include <cstring>

using namespace llvm;

namespace bayzzer {
namespace {

// How many "and"s and "or"s deep a condition is searched for comparisons.
constexpr int ConditionDepth = 4;

// The run-time's arguments for one comparison.
struct Compared {
  Value *Left, *Right;
  bayzzer_form Form{};
  Value *Count = nullptr; // of bytes or cases
};

void collectParts(Value *Condition, int Depth, SmallVectorImpl<Value *> &All) {
  using namespace PatternMatch;
  Value *Left, *Right;
  if (Depth > 0 && Condition->getType()->isIntegerTy(1) &&
      (match(Condition, m_LogicalAnd(m_Value(Left), m_Value(Right))) ||
       match(Condition, m_LogicalOr(m_Value(Left), m_Value(Right))))) {
    collectParts(Left, Depth - 1, All);
    collectParts(Right, Depth - 1, All);
  } else {
    All.push_back(Condition);
  }
}

bayzzer_relation relationOf(const ICmpInst &Comparison) {
  switch (Comparison.getUnsignedPredicate()) {
  case ICmpInst::ICMP_ULT:
  case ICmpInst::ICMP_UGE:
    return Comparison.isSigned() ? BAYZZER_LESS : BAYZZER_BELOW;
  case ICmpInst::ICMP_UGT:
  case ICmpInst::ICMP_ULE:
    return Comparison.isSigned() ? BAYZZER_GREATER : BAYZZER_ABOVE;
  default:
    return BAYZZER_EQUAL;
  }
}

// No call between the two can have freed what the first one read.
bool comesJustBefore(const Instruction &Call, const Instruction &Probe) {
  for (const Instruction *At = &Probe; (At = At->getPrevNode());) {
    if (At == &Call)
      return true;
    const auto *Other = dyn_cast<CallBase>(At);
    if (Other && !isa<IntrinsicInst>(Other) && !Other->isInlineAsm())
      return false;
  }
  return false;
}

const Instruction *nextInstruction(const Instruction &I) {
  const Instruction *Next = I.getNextNode();
  while (isa_and_nonnull<DbgInfoIntrinsic>(Next))
    Next = Next->getNextNode();
  return Next;
}

class BranchProbe {
public:
  // `Before` ends the fast path that leads to the builder's block.
  BranchProbe(IRBuilder<> &Builder, const Instruction &Before, unsigned Branch,
              Function *Observer)
      : Builder(Builder), Before(Before), Branch(Branch), Observer(Observer) {}

  void observeSwitch(SwitchInst &Switch) {
    std::vector<uint64_t> Cases;
    for (const auto &Case : Switch.cases())
      Cases.push_back(Case.getCaseValue()->getValue().getLimitedValue());
    Constant *Data = ConstantDataArray::get(Builder.getContext(), Cases);
    auto *Table = new GlobalVariable(
        *Switch.getModule(), Data->getType(), /*isConstant=*/true,
        GlobalValue::PrivateLinkage, Data, "bayzzer.cases");
    Compared Seen = numbers(Switch.getCondition(), Table, BAYZZER_EQUAL);
    Seen.Form.operands = BAYZZER_NUMBER_AND_CASES;
    Seen.Count = Builder.getInt64(Cases.size());
    observe(Seen, Builder.getFalse(), BAYZZER_WHOLE, Switch.getDebugLoc());
  }

  void observeCondition(Value *Condition, const DebugLoc &Location) {
    SmallVector<Value *> Parts;
    collectParts(Condition, ConditionDepth, Parts);
    if (Parts.size() == 1)
      return observe(comparedBy(Condition), Condition, BAYZZER_WHOLE, Location);
    // The program may never look at a later part, which may then be poison.
    for (Value *Part : Parts)
      observe(comparedBy(Part), Builder.CreateFreeze(Part), BAYZZER_PART,
              Location);
    observe(truth(Builder.getFalse()), Condition, BAYZZER_END, Location);
  }

private:
  static Compared numbers(Value *Left, Value *Right,
                          bayzzer_relation Relation) {
    Compared Seen{Left, Right};
    Seen.Form.operands =
        isa<Constant>(Right) ? BAYZZER_NUMBER_AND_CONSTANT : BAYZZER_NUMBERS;
    Seen.Form.relation = Relation;
    Seen.Form.bits = std::min(Left->getType()->getIntegerBitWidth(), 64u);
    return Seen;
  }

  Compared truth(Value *Condition) {
    return numbers(Condition, Builder.getFalse(), BAYZZER_EQUAL);
  }

  // Says whether Result is that of a call such as strcmp.
  bool findBuffers(Value *Result, Compared &Seen) {
    auto *Call = dyn_cast<CallInst>(Result);
    const Function *Callee = Call ? directCallee(*Call) : nullptr;
    const StringRef Name = Callee ? Callee->getName() : "";
    const bool HasBytes = Name == "memcmp" || Name == "bcmp";
    const bool HasCount =
        HasBytes || Name == "strncmp" || Name == "strncasecmp";
    const bool HasStrings =
        Name == "strcmp" || Name == "strcasecmp" || Name == "strstr";
    if (!(HasCount || HasStrings) || Call->arg_size() != 2u + HasCount ||
        !comesJustBefore(*Call, Before))
      return false;
    Seen = {Call->getArgOperand(0), Call->getArgOperand(1)};
    Seen.Form.operands = HasBytes ? BAYZZER_BYTES : BAYZZER_STRINGS;
    Seen.Count = HasCount ? Call->getArgOperand(2)
                          : Builder.getInt64(BAYZZER_OPERAND_SIZE);
    return Seen.Left->getType()->isPointerTy() &&
           Seen.Right->getType()->isPointerTy() &&
           Seen.Count->getType()->isIntegerTy();
  }

  Compared comparedBy(Value *Condition) {
    using namespace PatternMatch;
    if (Value *Inner = nullptr; match(Condition, m_Not(m_Value(Inner))))
      Condition = Inner;
    const auto *Comparison = dyn_cast<ICmpInst>(Condition);
    if (!Comparison)
      return truth(Condition);
    Value *Left = Comparison->getOperand(0), *Right = Comparison->getOperand(1);
    if (Compared Seen{}; isa<Constant>(Right) && findBuffers(Left, Seen))
      return Seen;
    const bayzzer_relation Relation = relationOf(*Comparison);
    if (Left->getType()->isIntegerTy())
      return numbers(Left, Right, Relation);
    // An address alone differs from run to run.
    if (isa<Constant>(Right))
      return truth(Condition);
    return numbers(Builder.CreateSub(word(Left), word(Right)),
                   Builder.getInt64(0),
                   Relation == BAYZZER_BELOW   ? BAYZZER_LESS
                   : Relation == BAYZZER_ABOVE ? BAYZZER_GREATER
                                               : Relation);
  }

  Value *word(Value *Operand) {
    return Operand->getType()->isPointerTy()
               ? Builder.CreatePtrToInt(Operand, Builder.getInt64Ty())
               : Builder.CreateZExtOrTrunc(Operand, Builder.getInt64Ty());
  }

  void observe(Compared Seen, Value *Holds, bayzzer_role Role,
               const DebugLoc &Location) {
    Seen.Form.role = Role;
    Seen.Form.line = Location ? Location.getLine() : 0;
    uint64_t Form;
    static_assert(sizeof Form == sizeof Seen.Form);
    std::memcpy(&Form, &Seen.Form, sizeof Form);
    Value *Event = Builder.CreateOr(word(Holds), 2 * Branch);
    if (Seen.Count)
      Event = Builder.CreateOr(Builder.CreateShl(word(Seen.Count), 32), Event);
    Builder
        .CreateCall(Observer, {Event, word(Seen.Left), word(Seen.Right),
                               Builder.getInt64(Form)})
        ->setCallingConv(CallingConv::PreserveMost);
  }

  IRBuilder<> &Builder;
  const Instruction &Before;
  unsigned Branch;
  Function *Observer;
};

void addBranchProbe(const Block &Block, GlobalVariable *Descriptor,
                    Function *Observer) {
  Value *Condition = conditionOf(*Block.Terminator);
  // Before the comparison if that comes last, so that it still fuses with its
  // jump. The slow path then makes the comparison for itself.
  auto *Last = dyn_cast<CmpInst>(Condition);
  if (Last && (nextInstruction(*Last) != Block.Terminator ||
               isa<SwitchInst>(Block.Terminator)))
    Last = nullptr;
  Instruction *Before = Last ? Last : Block.Terminator;

  IRBuilder<> Builder(Before);
  Instruction *Switch = Builder.CreateLoad(
      Builder.getInt8Ty(),
      byteOf(Builder, Descriptor, offsetof(bayzzer_unit, switches),
             Block.Branch));
  Builder.SetInsertPoint(seldomIf(Builder.CreateIsNotNull(Switch), Before));
  BranchProbe Probe(Builder, *Switch, Block.Branch, Observer);
  if (auto *Cases = dyn_cast<SwitchInst>(Block.Terminator))
    return Probe.observeSwitch(*Cases);
  Probe.observeCondition(Last ? Builder.Insert(Last->clone()) : Condition,
                         Block.Terminator->getDebugLoc());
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
  Type *Word = Type::getInt64Ty(Module.getContext());
  Function *Observer = addObserver(Module, "__bayzzer_compare", Descriptor,
                                   {Word, Word, Word, Word});
  for (const Body &Body : Unit.Bodies)
    for (const Block &Block : Body.Blocks)
      if (Block.Branch >= 0)
        addBranchProbe(Block, Descriptor, Observer);
}

} // namespace bayzzer
