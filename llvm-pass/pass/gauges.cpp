// Gauges, which the plugin switches on at run time to learn how near an access
// comes to the ends of its object, or a check to failing. While one is off, it
// costs a compare and a jump that is never taken.
#include "../layout.h"
#include "unit.h"

#include "llvm/IR/Operator.h"

using namespace llvm;

namespace bayzzer {
namespace {

constexpr unsigned First = 1, Second = 2;

// Which arguments of a call are buffers, and which says how much is accessed.
struct Buffers {
  unsigned Arguments = 0;
  int Length = -1; // none for a string, which is measured once it is written
};

Buffers buffersOf(StringRef Function) {
  const auto IsOneOf = [&](std::initializer_list<StringRef> Names) {
    return is_contained(Names, Function);
  };
  if (IsOneOf({"memcpy", "memmove", "memcmp", "bcmp"}))
    return {First | Second, 2};
  if (IsOneOf({"memset", "strncpy"}))
    return {First, 2};
  if (IsOneOf({"strcpy", "stpcpy", "strcat", "strncat", "sprintf", "vsprintf",
               "snprintf", "vsnprintf"}))
    return {First};
  return {};
}

// Newer releases keep no struct type in the address, but only in this tag.
bool isTaggedAsField(const Instruction &Access) {
  const MDNode *Tag = Access.getMetadata(LLVMContext::MD_tbaa);
  return Tag && Tag->getNumOperands() > 2 &&
         Tag->getOperand(0) != Tag->getOperand(1);
}

// False for a variable or a field, which is always at the same place in its
// object. Most sites are such, and leaving them out keeps builds fast.
bool canMove(const Value *Address, bool IsField, Align Alignment,
             bool HoldsPointer) {
  const Value *Base = Address = Address->stripPointerCasts();
  while (const auto *Step = dyn_cast<GEPOperator>(Base)) {
    if (!Step->hasAllConstantIndices())
      return true;
    IsField |= Step->getSourceElementType()->isStructTy();
    Base = Step->getPointerOperand()->stripPointerCasts();
  }
  if (IsField || isa<AllocaInst, Constant>(Base))
    return false;
  // What is barely aligned is bytes or text, and a cursor goes through those.
  return isa<PHINode>(Base) || Alignment.value() <= 2 ||
         (Base == Address && !HoldsPointer);
}

unsigned movingBuffers(const CallBase &Call, Buffers Buffers) {
  if (Buffers.Length >= int(Call.arg_size()) || Call.arg_size() < 2)
    return 0;
  const Value *Length =
      Buffers.Length < 0 ? nullptr : Call.getArgOperand(Buffers.Length);
  if (Length ? !Length->getType()->isIntegerTy()
             : !isa<CallInst>(Call) || Call.isMustTailCall() ||
                   Call.doesNotReturn())
    return 0;
  unsigned Moving = 0;
  for (const unsigned Index : {0, 1}) {
    const Value *Buffer = Call.getArgOperand(Index);
    if (!(Buffers.Arguments >> Index & 1) || !Buffer->getType()->isPointerTy())
      continue;
    if (!isa_and_nonnull<Constant>(Length) ||
        canMove(Buffer, /*IsField=*/false,
                Call.getParamAlign(Index).valueOrOne(), /*HoldsPointer=*/true))
      Moving |= 1 << Index;
  }
  return Moving;
}

// One for each binary or library. It fills whole pages, so that the run-time
// can map the plugin's switches over it, and a gauge needs no pointer to them.
GlobalVariable *addSwitches(Module &Module) {
  auto *Type = ArrayType::get(Type::getInt8Ty(Module.getContext()),
                              BAYZZER_GAUGE_SWITCHES);
  auto *Switches = new GlobalVariable(
      Module, Type, /*isConstant=*/false, GlobalValue::WeakAnyLinkage,
      Constant::getNullValue(Type), "__bayzzer_gauge_switches");
  Switches->setVisibility(GlobalValue::HiddenVisibility);
  Switches->setComdat(Module.getOrInsertComdat(Switches->getName()));
  Switches->setAlignment(Align(BAYZZER_LARGEST_PAGE));
  return Switches;
}

class Gauges {
public:
  Gauges(Module &Module, GlobalVariable *Descriptor, uint64_t Id)
      : Id(Id), Switches(addSwitches(Module)) {
    IRBuilder<> Builder(Module.getContext());
    Type *Word = Builder.getInt64Ty();
    Observer = addObserver(Module, "__bayzzer_gauge", Descriptor,
                           {Builder.getInt32Ty(), Word, Word});
  }

  GlobalVariable *switches() const { return Switches; }

  void add(const Access &Site) {
    if (Site.Kind == "load" || Site.Kind == "store") {
      const DataLayout &Layout = Site.Original->getModule()->getDataLayout();
      IRBuilder<> Builder(whenOn(Site, Site.Marker));
      observe(Builder, Site, 0, getLoadStorePointerOperand(Site.Original),
              Builder.getInt64(
                  Layout.getTypeStoreSize(getLoadStoreType(Site.Original))));
      return;
    }
    CallBase *Call = Site.Reporters.front();
    const int Length = buffersOf(Site.Kind).Length;
    IRBuilder<> Builder(whenOn(Site, Length < 0 ? Call->getNextNode() : Call));
    for (const unsigned Index : {0, 1})
      if (Site.Gauged >> Index & 1)
        observe(Builder, Site, Index, Call->getArgOperand(Index),
                Length < 0 ? Builder.getInt64(BAYZZER_STRING_LENGTH)
                           : Call->getArgOperand(Length));
  }

  void addToCheck(const Access &Site) {
    if (divisorOf(*Site.Original)) {
      IRBuilder<> Builder(whenOn(Site, Site.Marker));
      observeMargin(Builder, Site, marginOfDivision(Builder, *Site.Original));
    }
    for (const Decision &Each : Site.Decisions) {
      IRBuilder<> Builder(whenOn(Site, Each.Branch));
      observeMargin(Builder, Site, marginOf(Builder, Each));
    }
  }

private:
  // The end of a new block that runs while the site's gauge is on.
  Instruction *whenOn(const Access &Site, Instruction *Before) {
    IRBuilder<> Builder(Before);
    Value *Switch = Builder.CreateLoad(
        Builder.getInt8Ty(), Builder.CreateConstInBoundsGEP2_32(
                                 Switches->getValueType(), Switches, 0,
                                 (Id + Site.Number) % BAYZZER_GAUGE_SWITCHES));
    return seldomIf(Builder.CreateIsNotNull(Switch), Before);
  }

  void observeMargin(IRBuilder<> &Builder, const Access &Site, Value *Margin) {
    observe(Builder, Site, 0, Builder.CreateTrunc(Margin, Builder.getInt64Ty()),
            Builder.getInt64(BAYZZER_MARGIN));
  }

  void observe(IRBuilder<> &Builder, const Access &Site, unsigned Operand,
               Value *Address, Value *Length) {
    Type *Word = Builder.getInt64Ty();
    Builder
        .CreateCall(Observer, {Builder.getInt32(2 * Site.Number + Operand),
                               Builder.CreateBitOrPointerCast(Address, Word),
                               Builder.CreateZExtOrTrunc(Length, Word)})
        ->setCallingConv(CallingConv::PreserveMost);
  }

  uint64_t Id;
  GlobalVariable *Switches;
  Function *Observer;
};

} // namespace

unsigned movingOperands(Instruction &Access, StringRef Kind) {
  if (const auto *Call = dyn_cast<CallBase>(&Access))
    return movingBuffers(*Call, buffersOf(Kind));
  const Value *Address = getLoadStorePointerOperand(&Access);
  if (!Address || isa<ScalableVectorType>(getLoadStoreType(&Access)))
    return 0;
  return canMove(Address, isTaggedAsField(Access),
                 getLoadStoreAlignment(&Access),
                 getLoadStoreType(&Access)->isPointerTy());
}

GlobalVariable *addGauges(const Unit &Unit, Module &Module,
                          GlobalVariable *Descriptor, uint64_t Id) {
  Gauges Gauges(Module, Descriptor, Id);
  for (const Body &Body : Unit.Bodies)
    for (const Access &Access : Body.Accesses)
      if (Access.IsCheck)
        Gauges.addToCheck(Access);
      else if (Access.isSite() && Access.Gauged)
        Gauges.add(Access);
  return Gauges.switches();
}

} // namespace bayzzer
