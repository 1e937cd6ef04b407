// Adds our code and data to a unit. This comes after AddressSanitizer, which
// therefore neither checks the probes nor pads the record.
#include "../ir.h"
#include "../layout.h"
#include "unit.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Mangler.h"
#include "llvm/Support/xxhash.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

#include <cstddef>

using namespace llvm;

namespace bayzzer {
namespace {

// After ASan's constructors, and before AFL++'s earliest fork server (5).
constexpr int ConstructorPriority = 2;

GlobalVariable *addRecord(Module &Module, uint64_t Id, size_t DescriptionSize,
                          StringRef Payload) {
  const bayzzer_record Header{BAYZZER_RECORD_MAGIC, BAYZZER_FORMAT, Id,
                              DescriptionSize,
                              Payload.size() - DescriptionSize};
  std::string Bytes(reinterpret_cast<const char *>(&Header), sizeof Header);
  Bytes += Payload;
  Constant *Data = ConstantDataArray::getString(Module.getContext(), Bytes,
                                                /*AddNull=*/false);
  auto *Record =
      new GlobalVariable(Module, Data->getType(), /*isConstant=*/true,
                         GlobalValue::PrivateLinkage, Data, "bayzzer.record");
  Record->setSection(BAYZZER_RECORD_SECTION);
  Record->setAlignment(Align(BAYZZER_RECORD_ALIGNMENT));
  return Record;
}

// Hidden, so that each shared library sees its own labels; weak, because a
// binary may have none.
Constant *sectionBound(Module &Module, const char *Name) {
  auto *Bound = new GlobalVariable(
      Module, Type::getInt8Ty(Module.getContext()),
      /*isConstant=*/true, GlobalValue::ExternalWeakLinkage, nullptr, Name);
  Bound->setVisibility(GlobalValue::HiddenVisibility);
  return Bound;
}

// Every field of bayzzer_unit is one word, so it is built as an array of them.
constexpr size_t wordAt(size_t Offset) { return Offset / sizeof(uint64_t); }

GlobalVariable *addZeros(Module &Module, unsigned Count, const char *Name) {
  auto *Type = ArrayType::get(Type::getInt8Ty(Module.getContext()), Count);
  return new GlobalVariable(Module, Type, /*isConstant=*/false,
                            GlobalValue::InternalLinkage,
                            Constant::getNullValue(Type), Name);
}

GlobalVariable *addDescriptor(Module &Module, GlobalVariable *Record,
                              const Unit &Unit) {
  LLVMContext &Context = Module.getContext();
  PointerType *Word = bytePointer(Context);
  std::vector<Constant *> Words(wordAt(sizeof(bayzzer_unit)));
  const auto SetPointer = [&](size_t Offset, Constant *Pointer) {
    Words[wordAt(Offset)] = ConstantExpr::getPointerCast(Pointer, Word);
  };
  const auto SetNumber = [&](size_t Offset, uint64_t Number) {
    Words[wordAt(Offset)] = ConstantExpr::getIntToPtr(
        ConstantInt::get(Type::getInt64Ty(Context), Number), Word);
  };
  SetNumber(offsetof(bayzzer_unit, format), BAYZZER_FORMAT);
  SetPointer(offsetof(bayzzer_unit, record), Record);
  SetPointer(offsetof(bayzzer_unit, hits),
             addZeros(Module, Unit.ProbeCount, "bayzzer.hits"));
  SetNumber(offsetof(bayzzer_unit, probe_count), Unit.ProbeCount);
  SetPointer(offsetof(bayzzer_unit, switches),
             addZeros(Module, Unit.BranchCount, "bayzzer.switches"));
  SetNumber(offsetof(bayzzer_unit, comparisons), 0);
  SetNumber(offsetof(bayzzer_unit, reporting), 0);
  SetNumber(offsetof(bayzzer_unit, next), 0);
  SetNumber(offsetof(bayzzer_unit, branch_count), Unit.BranchCount);
  SetPointer(offsetof(bayzzer_unit, labels_begin),
             sectionBound(Module, "__start_" BAYZZER_LABEL_SECTION));
  SetPointer(offsetof(bayzzer_unit, labels_end),
             sectionBound(Module, "__stop_" BAYZZER_LABEL_SECTION));

  auto *Type = ArrayType::get(Word, Words.size());
  return new GlobalVariable(Module, Type, /*isConstant=*/false,
                            GlobalValue::InternalLinkage,
                            ConstantArray::get(Type, Words), "bayzzer.unit");
}

// A function that calls Hook with the variable and its own arguments. Hook is
// weak, so that our objects also link into programs that lack the run-time.
Function *addHookCaller(Module &Module, StringRef Hook,
                        GlobalVariable *Variable,
                        ArrayRef<Type *> Parameters = {}) {
  LLVMContext &Context = Module.getContext();
  IRBuilder<> Builder(Context);
  Function *Caller = Function::Create(
      FunctionType::get(Builder.getVoidTy(), Parameters, false),
      GlobalValue::InternalLinkage, Hook + ".call", Module);
  std::vector<Type *> Types{Variable->getType()};
  std::vector<Value *> Arguments{Variable};
  for (Argument &Each : Caller->args()) {
    Types.push_back(Each.getType());
    Arguments.push_back(&Each);
  }
  Function *Callee =
      Function::Create(FunctionType::get(Builder.getVoidTy(), Types, false),
                       GlobalValue::ExternalWeakLinkage, Hook, Module);
  Caller->addFnAttr(Attribute::NoUnwind);
  auto *Entry = BasicBlock::Create(Context, "", Caller);
  auto *Present = BasicBlock::Create(Context, "", Caller);
  auto *Done = BasicBlock::Create(Context, "", Caller);
  Builder.SetInsertPoint(Entry);
  Builder.CreateCondBr(Builder.CreateIsNotNull(Callee), Present, Done);
  Builder.SetInsertPoint(Present);
  Builder.CreateCall(Callee, Arguments);
  Builder.CreateBr(Done);
  Builder.SetInsertPoint(Done);
  Builder.CreateRetVoid();
  return Caller;
}

Value *fieldOf(IRBuilder<> &Builder, GlobalVariable *Descriptor,
               size_t Offset) {
  return Builder.CreateConstInBoundsGEP2_32(Descriptor->getValueType(),
                                            Descriptor, 0, wordAt(Offset));
}

void addProbe(const Block &Block, GlobalVariable *Descriptor) {
  IRBuilder<> Builder(&*Block.Head->getFirstInsertionPt());
  Builder.CreateStore(
      Builder.getInt8(1),
      byteOf(Builder, Descriptor, offsetof(bayzzer_unit, hits), Block.Probe));
}

// Emits no instruction, only a bayzzer_label for the current address. The
// section follows the function's ("o") and shares its COMDAT group ("?"): a
// plain one would break the link when the linker discards the function.
InlineAsm *labelEmitter(const Function &Function, uint64_t Id) {
  SmallString<128> Symbol;
  Mangler().getNameWithPrefix(Symbol, &Function, false);
  // The empty string takes the pending source line. Otherwise the assembler
  // gives it to the label, and ASan's reports name the line before.
  std::string Text = "1:\n.ascii \"\"\n.pushsection " BAYZZER_LABEL_SECTION
                     ",\"ao?\",%progbits,";
  // GNU's assembler takes no quotes here, so only a name that needs them gets
  // them.
  const auto IsPlain = [](char Each) {
    return isAlnum(Each) || Each == '_' || Each == '.';
  };
  const std::string Quote = all_of(Symbol, IsPlain) ? "" : "\"";
  Text += Quote;
  for (const char Character : Symbol)
    Text.append(Character == '$' ? 2 : 1, Character);
  Text += Quote + "\n.long 1b - ., ${0:c}\n.quad 0x" +
          Twine::utohexstr(Id).str() + "\n.popsection";
  LLVMContext &Context = Function.getContext();
  return InlineAsm::get(FunctionType::get(Type::getVoidTy(Context),
                                          {Type::getInt32Ty(Context)}, false),
                        Text, "i,~{memory}", /*hasSideEffects=*/true);
}

// False for a fixed place in a variable, where only ASan can find fault.
bool canRaiseSignal(const Instruction &Access) {
  const Value *Address = getLoadStorePointerOperand(&Access);
  const Value *Object =
      Address ? Address->stripInBoundsConstantOffsets() : nullptr;
  if (const auto *Global = dyn_cast_or_null<GlobalVariable>(Object))
    return Global->isConstant() || Global->hasExternalWeakLinkage();
  return !isa_and_nonnull<AllocaInst>(Object);
}

void addLabel(const Access &Site, InlineAsm *Emitter, Instruction *Before,
              bayzzer_label_kind Kind) {
  IRBuilder<> Builder(Before);
  Builder
      .CreateCall(Emitter, Builder.getInt32(
                               Site.Number << BAYZZER_LABEL_KIND_BITS | Kind))
      ->setDoesNotThrow();
}

// Each label starts an assembler, which is slow, so there are as few as can be.
// Says whether the site got any.
bool addLabels(const Access &Site, InlineAsm *Emitter,
               GlobalVariable *Descriptor) {
  bool HasLabel = false;
  const auto Label = [&](Instruction *Before, bayzzer_label_kind Kind) {
    addLabel(Site, Emitter, Before, Kind);
    HasLabel = true;
  };
  // A wild pointer faults in the check, or in the access. They are in
  // different blocks, which the back end may move apart.
  if (Site.Original && Site.Reporters.front() != Site.Original &&
      canRaiseSignal(*Site.Original)) {
    Label(Site.Marker, BAYZZER_LABEL_ACCESS);
    Label(Site.Original, BAYZZER_LABEL_ACCESS);
  }
  for (CallBase *Call : Site.Reporters) {
    const Function *Callee = directCallee(*Call);
    if (Callee && hasPrefix(Callee->getName(), "__asan_report_")) {
      // A failed check is off the fast path, so it can afford a store.
      IRBuilder<> Builder(Call);
      Builder.CreateStore(
          Builder.CreateIntToPtr(Builder.getInt64(Site.Number + 1),
                                 bytePointer(Builder.getContext())),
          fieldOf(Builder, Descriptor, offsetof(bayzzer_unit, reporting)));
      continue;
    }
    Label(Call, BAYZZER_LABEL_CALL);
    if (const auto *Invoke = dyn_cast<InvokeInst>(Call))
      Label(&*Invoke->getNormalDest()->getFirstInsertionPt(),
            BAYZZER_LABEL_END);
    else if (!Call->isMustTailCall() &&
             !isa<UnreachableInst>(Call->getNextNode()))
      Label(Call->getNextNode(), BAYZZER_LABEL_END);
  }
  return HasLabel;
}

Value *wouldTrap(IRBuilder<> &Builder, const Instruction &Division) {
  Value *Divisor = divisorOf(Division), *Dividend = Division.getOperand(0);
  Value *ByZero = Builder.CreateIsNull(Divisor);
  if (!isSignedDivision(Division))
    return ByZero;
  const unsigned Bits = Divisor->getType()->getIntegerBitWidth();
  return Builder.CreateOr(
      ByZero,
      Builder.CreateAnd(
          Builder.CreateICmpEQ(Divisor,
                               Builder.getInt(APInt::getAllOnes(Bits))),
          Builder.CreateICmpEQ(Builder.CreateFreeze(Dividend),
                               Builder.getInt(APInt::getSignMask(Bits)))));
}

// A check names its own site just before it fails, as UBSan's report leaves no
// signal to catch.
void announceFailure(const Access &Check, Function *Announcer) {
  IRBuilder<> Builder(Check.Marker);
  if (divisorOf(*Check.Original))
    Builder.SetInsertPoint(
        seldomIf(wouldTrap(Builder, *Check.Original), Check.Marker));
  Builder.CreateCall(Announcer, Builder.getInt32(Check.Number))
      ->setCallingConv(CallingConv::PreserveMost);
}

bool namesLocaleLoader(const Module &Module) {
  // The last two are std::locale(const char *), in libstdc++ and in libc++.
  const char *const Loaders[] = {"setlocale", "newlocale", "_ZNSt6localeC1EPKc",
                                 "_ZNSt3__16localeC1EPKc"};
  return any_of(Loaders,
                [&](const char *Name) { return Module.getFunction(Name); });
}

} // namespace

Value *byteOf(IRBuilder<> &Builder, GlobalVariable *Descriptor,
              size_t FieldOffset, unsigned Index) {
  Value *Array = Builder.CreateLoad(bytePointer(Builder.getContext()),
                                    fieldOf(Builder, Descriptor, FieldOffset));
  return Builder.CreateConstInBoundsGEP1_32(Builder.getInt8Ty(), Array, Index);
}

Function *addObserver(Module &Module, StringRef Hook,
                      GlobalVariable *Descriptor, ArrayRef<Type *> Parameters) {
  Function *Observer = addHookCaller(Module, Hook, Descriptor, Parameters);
  Observer->setCallingConv(CallingConv::PreserveMost);
  Observer->addFnAttr(Attribute::NoInline);
  return Observer;
}

Instruction *seldomIf(Value *Condition, Instruction *Before) {
  return SplitBlockAndInsertIfThen(
      Condition, Before, /*Unreachable=*/false,
      MDBuilder(Before->getContext()).createBranchWeights(1, 1 << 20));
}

Function *harnessIn(const Module &Module) {
  Function *Harness = Module.getFunction("LLVMFuzzerTestOneInput");
  return Harness && !Harness->isDeclarationForLinker() ? Harness : nullptr;
}

void instrument(Unit &Unit, Module &Module, StringRef Description) {
  const std::string Payload = Description.str() + Unit.Bitcode;
  const uint64_t Id = xxHash64(Payload);
  GlobalVariable *Descriptor = addDescriptor(
      Module, addRecord(Module, Id, Description.size(), Payload), Unit);
  appendToGlobalCtors(Module,
                      addHookCaller(Module, "__bayzzer_load", Descriptor),
                      ConstructorPriority);
  appendToGlobalDtors(Module,
                      addHookCaller(Module, "__bayzzer_unload", Descriptor),
                      ConstructorPriority);
  if (Function *Harness = harnessIn(Module))
    // Not an alias, which a symbolizer might take for the function's name.
    new GlobalVariable(Module, Harness->getType(), /*isConstant=*/true,
                       GlobalValue::WeakAnyLinkage, Harness,
                       "__bayzzer_harness");
  if (namesLocaleLoader(Module))
    addZeros(Module, 1, "__bayzzer_uses_locale")
        ->setLinkage(GlobalValue::WeakAnyLinkage);
  // Before the labels, which must stay next to their accesses.
  GlobalVariable *Switches = addGauges(Unit, Module, Descriptor, Id);
  appendToGlobalCtors(Module,
                      addHookCaller(Module, "__bayzzer_load_gauges", Switches),
                      ConstructorPriority);
  Function *Announcer = addObserver(Module, "__bayzzer_fail", Descriptor,
                                    Type::getInt32Ty(Module.getContext()));

  for (const Body &Body : Unit.Bodies) {
    InlineAsm *Emitter = labelEmitter(*Body.Function, Id);
    const Access *LastSite = nullptr;
    bool HasLabel = false;
    for (const Access &Access : Body.Accesses) {
      if (Access.IsCheck)
        announceFailure(Access, Announcer);
      else if (Access.isSite())
        HasLabel |= addLabels(Access, Emitter, Descriptor);
      LastSite = Access.isSite() ? &Access : LastSite;
      Access.Marker->eraseFromParent();
    }
    // The analysis knows by its labels whether the linker kept a function.
    if (LastSite && !HasLabel)
      addLabel(*LastSite, Emitter,
               &*Body.Function->getEntryBlock().getFirstInsertionPt(),
               BAYZZER_LABEL_END);
    for (const Block &Block : Body.Blocks)
      if (Block.Probe >= 0)
        addProbe(Block, Descriptor);
  }
  addBranchProbes(Unit, Module, Descriptor);
  for (const Body &Body : Unit.Bodies)
    quickenCounters(*Body.Function);
}

} // namespace bayzzer
