#include "traits.h"

#include "../checks.h"
#include "library.h"
#include "values.h"

#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;

namespace bayzzer {
namespace {

// A value may have any number of users, so only the first are looked at.
constexpr unsigned MostUsers = 32;
constexpr int MostSteps = 64;

template <typename Test> bool anyUser(const Value *Used, Test Holds) {
  unsigned Seen = 0;
  for (const User *Each : Used->users()) {
    if (++Seen > MostUsers)
      break;
    if (Holds(Each))
      return true;
  }
  return false;
}

// Base + Index * size + Offset.
struct Address {
  const Value *Base = nullptr;
  const Value *Index = nullptr;
  int64_t Offset = 0;
};

Address split(const Value *Pointer, const DataLayout &Layout) {
  Address Parts;
  Parts.Base = Pointer->stripPointerCasts();
  for (int Steps = 0; Steps < MostSteps; ++Steps) {
    const auto *Step = dyn_cast<GEPOperator>(Parts.Base);
    if (!Step)
      break;
    APInt Fixed(Layout.getIndexTypeSizeInBits(Step->getType()), 0);
    if (Step->accumulateConstantOffset(Layout, Fixed))
      Parts.Offset += Fixed.getSExtValue();
    for (const Value *Index : Step->indices())
      if (!isa<Constant>(Index) && !Parts.Index)
        Parts.Index = Index;
    Parts.Base = Step->getPointerOperand()->stripPointerCasts();
  }
  return Parts;
}

bool isOrdering(const User *Each) {
  const auto *Comparison = dyn_cast<ICmpInst>(Each);
  return Comparison && Comparison->isRelational();
}

// A pointer that walks through a buffer, as opposed to one to an object.
bool isCursor(const Value *Base, const DataLayout &Layout) {
  if (isa<Constant, AllocaInst>(Base))
    return false;
  if (const auto *Merge = dyn_cast<PHINode>(Base))
    for (const Value *Way : Merge->incoming_values())
      if (isa<GEPOperator>(Way) && isa<PHINode>(split(Way, Layout).Base))
        return true;
  const auto *Load = dyn_cast<LoadInst>(Base);
  const auto IsStoredBack = [&](const User *Each) {
    const auto *Store = dyn_cast<StoreInst>(Each);
    if (!Store || !Load)
      return false;
    const Address From = split(Load->getPointerOperand(), Layout),
                  To = split(Store->getPointerOperand(), Layout);
    return From.Base == To.Base && From.Offset == To.Offset;
  };
  return anyUser(Base, [&](const User *Each) {
    return isOrdering(Each) || isa<PtrToIntInst>(Each) ||
           (isa<GEPOperator>(Each) &&
            (anyUser(Each, IsStoredBack) || anyUser(Each, isOrdering)));
  });
}

// Whether a pointer is an element of an array or of a walked buffer.
bool isElement(const Value *Pointer, const DataLayout &Layout) {
  const Address Parts = split(Pointer, Layout);
  return Parts.Index || Parts.Offset < 0 || isCursor(Parts.Base, Layout);
}

class FunctionReader {
public:
  FunctionReader(Function &Function, raw_ostream &Out)
      : Layout(Function.getParent()->getDataLayout()), Dominators(Function),
        Loops(Dominators), Out(Out) {}

  // Dominators come first, so that a site knows of the accesses before it.
  void read() {
    for (const DomTreeNode *Node : depth_first(Dominators.getRootNode()))
      for (const Instruction &I : *Node->getBlock())
        if (!siteOf(I).empty())
          readSite(I);
  }

private:
  void note(bool Holds, StringRef Trait) {
    if (Holds)
      Found.push_back(Trait);
  }

  // Whether the value, or what it is made of, is compared on every way here.
  bool isCompared(const Value *Part, const Instruction &Site, int Depth) {
    if (isa<Constant>(Part))
      return false;
    const auto Guards = [&](const User *Each) {
      return isOrdering(Each) &&
             Dominators.dominates(cast<Instruction>(Each), &Site);
    };
    if (anyUser(Part, [&](const User *Each) {
          return Guards(Each) ||
                 (isa<BinaryOperator, CastInst, GEPOperator>(Each) &&
                  anyUser(Each, Guards));
        }))
      return true;
    return Depth > 0 && isa<BinaryOperator, CastInst, PHINode>(Part) &&
           any_of(cast<User>(Part)->operands(), [&](const Value *Input) {
             return isCompared(Input, Site, Depth - 1);
           });
  }

  bool isNullChecked(const Value *Base, const Instruction &Site) {
    return !isa<Constant>(Base) && anyUser(Base, [&](const User *Each) {
      const auto *Comparison = dyn_cast<ICmpInst>(Each);
      const auto *Other =
          Comparison ? dyn_cast<Constant>(Comparison->getOperand(1)) : nullptr;
      return Other && Other->isNullValue() &&
             Dominators.dominates(Comparison, &Site);
    });
  }

  void readIndex(const Value *Index, const Instruction &Site) {
    note(isCompared(Index, Site, /*Depth=*/2), "compared");
    note(isa<SExtInst>(Index), "signed");
    note(Index->getType()->isIntegerTy() &&
             computeKnownBits(Index, Layout).countMaxActiveBits() <= 8,
         "narrow");
    note(isa<PHINode>(representative(Index)), "counter");
    note(isa<BinaryOperator>(representative(Index)), "computed");
  }

  void readPointer(const Value *Pointer, const Instruction &Site) {
    const auto [Base, Index, Offset] = split(Pointer, Layout);
    const bool IsCursor = isCursor(Base, Layout);
    const auto *Load = dyn_cast<LoadInst>(Base);
    note(Index, "indexed");
    note(IsCursor, "cursor");
    note(IsCursor && isCompared(Base, Site, /*Depth=*/0), "compared");
    note(Offset < 0, "backwards");
    note(Offset > 0 && !Index && !IsCursor, "field");
    note(isa<AllocaInst>(Base), "stack");
    note(isa<Constant>(Base), "global");
    note(isa<Argument>(Base), "parameter");
    note(isa<CallBase>(Base), "returned");
    note(isa<PHINode, SelectInst>(Base), "merged");
    note(Load && isElement(Load->getPointerOperand(), Layout), "from-element");
    note(isNullChecked(Base, Site), "null-checked");
    if (Index)
      readIndex(Index, Site);

    const Instruction *&Earlier = FirstUses[{Base, Index}];
    if (Earlier && Earlier != &Site && Dominators.dominates(Earlier, &Site))
      note(true, "repeated");
    else
      Earlier = &Site;
  }

  void readCall(const CallBase &Call) {
    const Function *Callee = directCallee(Call);
    const StringRef Name = Callee ? Callee->getName() : "";
    note(true, isRelease(Name) ? "release" : "call");
    for (const Value *Argument : Call.args())
      if (Argument->getType()->isPointerTy()) {
        if (!isa<Constant>(Argument))
          readPointer(Argument, Call);
      } else if (Argument->getType()->isIntegerTy() &&
                 !isa<Constant>(Argument)) {
        note(true, "variable-length");
        readIndex(Argument, Call);
      }
  }

  void readCheck(const Instruction &Check) {
    for (const Value *Operand : operandsOfSite(Check))
      if (Operand->getType()->isIntegerTy())
        readIndex(Operand, Check);
    if (const Value *Divisor = divisorOf(Check))
      note(isNullChecked(Divisor, Check), "null-checked");
  }

  void readSite(const Instruction &Site) {
    Found.clear();
    note(Loops.getLoopFor(Site.getParent()), "in-loop");
    if (divisorOf(Site) || !failureKind(Site).empty()) {
      readCheck(Site);
    } else if (const auto *Call = dyn_cast<CallBase>(&Site)) {
      readCall(*Call);
    } else {
      const auto *Store = dyn_cast<StoreInst>(&Site);
      const Type *Moved = (Store ? Store->getValueOperand() : &Site)->getType();
      note(Store, "store");
      note(Moved->isIntegerTy(8), "byte");
      note(Moved->isPointerTy(), "moves-pointer");
      readPointer(Site.getOperand(Store ? 1 : 0), Site);
    }
    sort(Found);
    Found.erase(std::unique(Found.begin(), Found.end()), Found.end());
    for (const StringRef Trait : Found)
      Out << siteOf(Site) << '\t' << Trait << '\n';
  }

  const DataLayout &Layout;
  const DominatorTree Dominators;
  const LoopInfo Loops;
  raw_ostream &Out;
  std::vector<StringRef> Found;
  DenseMap<std::pair<const Value *, const Value *>, const Instruction *>
      FirstUses;
};

} // namespace

void Traits::read(Module &Unit) {
  raw_string_ostream Out(Lines);
  for (Function &Function : Unit)
    if (!Function.isDeclaration())
      FunctionReader(Function, Out).read();
}

Error Traits::write(StringRef Folder) const {
  return writeToOutput((Folder + "/Trait.facts").str(), [&](raw_ostream &Out) {
    Out << Lines;
    return Error::success();
  });
}

} // namespace bayzzer
