#include "lines.h"
#include "../ir.h"
#include "unit.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

#include <tuple>

using namespace llvm;

namespace bayzzer {
namespace {

// How many operands, or users, away from an access its line is looked for.
constexpr int SearchDepth = 3;
// A value may have thousands of users.
constexpr size_t MostNeighbours = 32;

const DILocation *lineOf(const Value *Part) {
  const auto *I = dyn_cast_or_null<Instruction>(Part);
  const DILocation *At = I ? I->getDebugLoc().get() : nullptr;
  return At && At->getLine() ? At : nullptr;
}

bool isWithin(const DILocation &At, const DILocalScope *Outer) {
  const DIScope *Scope = At.getScope();
  while (Scope != Outer && isa<DILexicalBlockBase>(Scope))
    Scope = Scope->getScope();
  return Scope == Outer;
}

bool isComparison(const Instruction &I) {
  const auto *Call = dyn_cast<CallInst>(&I);
  const Function *Callee = Call ? directCallee(*Call) : nullptr;
  return Callee && Callee->getName().contains_insensitive("cmp");
}

// Whether what follows a call is not sure to run, as after one that may exit,
// throw or jump.
bool mayNotReturn(const Instruction &I) {
  const auto *Call = dyn_cast<CallInst>(&I);
  if (!Call || isa<IntrinsicInst>(Call) || Call->isInlineAsm() ||
      Call->isMustTailCall() || Call->doesNotReturn())
    return false;
  const Function *Callee = directCallee(*Call);
  return !(Call->willReturn() && Call->doesNotThrow()) &&
         !(Callee && isInstrumentation(Callee->getName()));
}

using Neighbours = SmallVector<const DILocation *, 8>;

// The places of what an instruction is made from, or else of what uses it.
void findNeighbours(const Instruction &I, bool Upstream, int Depth,
                    Neighbours &Found) {
  const auto Visit = [&](const Value *Next) {
    if (!isa<Instruction>(Next) || Found.size() >= MostNeighbours)
      return;
    Found.push_back(lineOf(Next));
    if (Depth > 1)
      findNeighbours(*cast<Instruction>(Next), Upstream, Depth - 1, Found);
  };
  if (Upstream)
    for_each(I.operand_values(), Visit);
  else
    for_each(I.users(), Visit);
}

// An access without a line is one of those that the source has and that the
// optimised function no longer shows.
class Restorer {
public:
  Restorer(const Function &Function, const SourceAccesses &Source)
      : Source(Source) {
    for (const Instruction &I : instructions(Function))
      if (const DILocation *At = lineOf(&I); At && isa<LoadInst, StoreInst>(I))
        Shown.insert(keyOf(*At, At->getInlinedAt()));
  }

  const DILocation *locate(const Instruction &I, const DILocation *Previous) {
    // The optimiser gives line 0, and the scope that holds them all, to an
    // instruction merged from several lines. A moved one has no scope either.
    const DILocation *Merged = I.getDebugLoc().get();
    if (const DILocation *Call = Merged ? nullptr : comparisonOf(I, Previous))
      return Call;
    Neighbours Near;
    findNeighbours(I, /*Upstream=*/true, SearchDepth, Near);
    findNeighbours(I, /*Upstream=*/false, SearchDepth, Near);
    for (const DILocation *At : Near)
      if (At && (!Merged || isWithin(*At, Merged->getScope())))
        if (const DILocation *Found = take(I, *At, [&](const DILocation &Lost) {
              return Lost.getLine() == At->getLine();
            }))
          return Found;
    if (Merged)
      for (const unsigned First : {Previous ? Previous->getLine() : 0, 0u})
        if (const DILocation *Found =
                take(I, *Merged, [&](const DILocation &Lost) {
                  return Lost.getLine() >= First &&
                         isWithin(Lost, Merged->getScope());
                }))
          return Found;
    const DILocation *Address = lineOf(getLoadStorePointerOperand(&I));
    return Address ? Address : Previous;
  }

private:
  using Key = std::tuple<const void *, const void *, unsigned, unsigned>;

  static Key keyOf(const DILocation &At, const DILocation *InlinedAt) {
    return {At.getScope(), InlinedAt, At.getLine(), At.getColumn()};
  }

  // laf-intel replaces a call such as memcmp by loads of bytes without a line,
  // whose difference from a constant stands for the call's result.
  const DILocation *comparisonOf(const Instruction &I,
                                 const DILocation *Previous) {
    const auto IsDifference = [](const User *Each) {
      const auto *Next = dyn_cast<BinaryOperator>(Each);
      return Next && isa<Constant>(Next->getOperand(1)) && !Next->getDebugLoc();
    };
    if (!I.getType()->isIntegerTy(8) || none_of(I.users(), IsDifference))
      return nullptr;
    Neighbours Near;
    findNeighbours(I, /*Upstream=*/false, 2 * SearchDepth, Near);
    Near.push_back(Previous);
    for (const DILocation *Use : Near) {
      const DILocation *Best = nullptr;
      for (const auto &[At, Opcode] :
           Use ? Source.in(*Use) : ArrayRef<SourceAccesses::Entry>())
        if (Opcode == Instruction::Call && At->getLine() <= Use->getLine() &&
            (!Best || At->getLine() > Best->getLine()))
          Best = At;
      if (Best)
        return DILocation::get(I.getContext(), Best->getLine(),
                               Best->getColumn(), Best->getScope(),
                               Use->getInlinedAt());
    }
    return nullptr;
  }

  // The first fitting access of Copy's function that is not shown yet.
  const DILocation *take(const Instruction &I, const DILocation &Copy,
                         function_ref<bool(const DILocation &)> Fits) {
    for (const auto &[At, Opcode] : Source.in(Copy))
      if (Opcode == I.getOpcode() && Fits(*At) &&
          Shown.insert(keyOf(*At, Copy.getInlinedAt())).second)
        return DILocation::get(I.getContext(), At->getLine(), At->getColumn(),
                               At->getScope(), Copy.getInlinedAt());
    return nullptr;
  }

  const SourceAccesses &Source;
  DenseSet<Key> Shown;
};

// Clang sends all checks of one kind in a function to one trap.
void splitTrap(IntrinsicInst &Trap) {
  BasicBlock *Shared = Trap.getParent();
  if (&Shared->front() != &Trap || !isa<UnreachableInst>(Trap.getNextNode()))
    return;
  const SmallVector<BasicBlock *, 8> Checks(predecessors(Shared));
  for (BasicBlock *Check : Checks) {
    auto *Own = BasicBlock::Create(Trap.getContext(), "", Shared->getParent());
    IRBuilder<> Builder(Own);
    Instruction *Copy = Builder.Insert(Trap.clone());
    Builder.CreateUnreachable();
    if (const DILocation *At = lineOf(Check->getTerminator()))
      Copy->setDebugLoc(At);
    Check->getTerminator()->replaceSuccessorWith(Shared, Own);
  }
  Shared->eraseFromParent();
}

} // namespace

void SourceAccesses::note(const Module &Module) {
  for (const Function &Function : Module)
    for (const Instruction &I : instructions(Function)) {
      const Value *Address = getLoadStorePointerOperand(&I);
      // Plain local variables vanish into registers.
      if (const DILocation *At = lineOf(&I);
          At && ((Address && !isa<AllocaInst>(Address)) || isComparison(I)))
        ByFunction[At->getScope()->getSubprogram()].push_back(
            {At, I.getOpcode()});
    }
}

ArrayRef<SourceAccesses::Entry>
SourceAccesses::in(const DILocation &Anywhere) const {
  const auto Found = ByFunction.find(Anywhere.getScope()->getSubprogram());
  if (Found == ByFunction.end())
    return {};
  return Found->second;
}

void keepEndingsApart(Module &Module) {
  std::vector<IntrinsicInst *> Traps;
  for (Function &Function : Module)
    for (Instruction &I : instructions(Function)) {
      auto *Call = dyn_cast<CallBase>(&I);
      if (!Call || !Call->doesNotReturn())
        continue;
      Call->addFnAttr(Attribute::NoMerge);
      if (Call->getIntrinsicID() == Intrinsic::ubsantrap)
        Traps.push_back(cast<IntrinsicInst>(Call));
    }
  for (IntrinsicInst *Trap : Traps)
    splitTrap(*Trap);
}

Continuations splitAfterCalls(Module &Module) {
  std::vector<Instruction *> Starts;
  for (Function &Function : Module)
    for (BasicBlock &Block : Function) {
      const Instruction *Call = nullptr;
      for (Instruction &I : Block) {
        const DILocation *At = lineOf(&I), *Last = lineOf(Call);
        const bool IsNewLine = At && !isa<DbgInfoIntrinsic>(I) &&
                               !I.isLifetimeStartOrEnd() &&
                               (!Last || At->getLine() != Last->getLine());
        // The next block may have no probe of its own.
        const bool LeadsOn = isa<BranchInst>(I) && I.getNumSuccessors() == 1;
        if (Call && (IsNewLine || LeadsOn) &&
            !Block.getTerminatingMustTailCall()) {
          Starts.push_back(&I);
          Call = nullptr;
        }
        Call = mayNotReturn(I) ? &I : Call;
      }
    }
  Continuations Made;
  // From the back, so that each instruction is moved once.
  for (Instruction *Start : reverse(Starts)) {
    BasicBlock *Before = Start->getParent();
    Made.insert(Before->splitBasicBlock(Start));
    Before->getTerminator()->setDebugLoc({});
  }
  return Made;
}

void restoreLines(Module &Module, const SourceAccesses &Source) {
  for (Function &Function : Module) {
    if (!Function.getSubprogram())
      continue;
    Restorer Restorer(Function, Source);
    const DILocation *Previous = nullptr;
    for (Instruction &I : instructions(Function)) {
      if (isa<DbgInfoIntrinsic>(I))
        continue;
      if (!lineOf(&I) && isAccess(I))
        if (const DILocation *At = Restorer.locate(I, Previous))
          I.setDebugLoc(At);
      Previous = lineOf(&I) ? lineOf(&I) : Previous;
    }
  }
}

} // namespace bayzzer
