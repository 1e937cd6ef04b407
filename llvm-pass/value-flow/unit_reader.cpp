#include "unit_reader.h"

#include "../ir.h"
#include "values.h"

#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace bayzzer {
namespace {

// Larger offsets are address arithmetic, not fields.
constexpr int64_t LargestOffset = int64_t(1) << 32;

bool holdsPointer(const Type *Type) {
  return Type->isPointerTy() || any_of(Type->subtypes(), holdsPointer);
}

class UnitReader {
public:
  UnitReader(const Module &Unit, StringRef Name, Graph &Graph)
      : Unit(Unit), UnitName(Name), Layout(Unit.getDataLayout()),
        Out(Graph.Out), Heap(Graph.Heap), CallGraph(Graph.CallGraph),
        Globals(Graph.Globals) {}

  void read() {
    for (const GlobalVariable &Global : Unit.globals())
      readGlobal(Global);
    for (const GlobalAlias &Alias : Unit.aliases())
      if (const auto *Target = dyn_cast<Function>(
              Alias.getAliasee()->stripPointerCastsAndAliases()))
        CallGraph.addAlias(symbolOf(Alias), symbolOf(*Target));
    for (const Function &Function : Unit) {
      if (mayBeCalledIndirectly(Function))
        CallGraph.addAddressTaken(symbolOf(Function));
      if (!Function.isDeclarationForLinker())
        readFunction(Function);
    }
  }

private:
  std::string symbolOf(const GlobalValue &Global) const {
    return (Global.hasLocalLinkage() ? UnitName + "/" + Global.getName()
                                     : Twine(Global.getName()))
        .str();
  }

  Variable ownVariable(const Value *Value) {
    const auto [Entry, IsNew] = Variables.try_emplace(Value, NoVariable);
    if (IsNew)
      Entry->second = Out.addVariable(originOf(*Value));
    return Entry->second;
  }

  Variable variableOf(const Value *Value) {
    Value = representative(Value);
    return varies(*Value) ? ownVariable(Value) : NoVariable;
  }

  Place regionOf(const Value *Base) {
    const auto *Global = dyn_cast<GlobalVariable>(Base);
    // Null and string literals would tie together all who use them.
    if (isa<Constant>(Base) &&
        (!Global ||
         (Global->isConstant() && !holdsPointer(Global->getValueType()))))
      return Heap.fresh();
    if (Global && !Global->hasLocalLinkage())
      return lookUp(Globals, Global->getName());
    return lookUp(Regions, Base);
  }

  template <typename Map, typename Key> Place lookUp(Map &Known, Key Wanted) {
    const auto [Entry, IsNew] = Known.try_emplace(Wanted, Place{});
    if (IsNew)
      Entry->second = Heap.fresh();
    return Entry->second;
  }

  // A variable index into scalars may hit any of them. In an array of structs
  // it counts as 0, which keeps the fields apart.
  void addStep(const GEPOperator &Step, int64_t &Offset, uint64_t &Size) const {
    const Type *Outer = nullptr;
    for (auto Index = gep_type_begin(Step); Index != gep_type_end(Step);
         Outer = Index.getIndexedType(), ++Index) {
      const auto *Fixed = dyn_cast<ConstantInt>(Index.getOperand());
      const int64_t Stride =
          Layout.getTypeAllocSize(Index.getIndexedType()).getKnownMinValue();
      if (StructType *Struct = Index.getStructTypeOrNull()) {
        if (Fixed)
          Offset += Layout.getStructLayout(Struct)->getElementOffset(
              Fixed->getZExtValue());
      } else if (Fixed) {
        if (Fixed->getValue().abs().ult(LargestOffset / (Stride + 1)))
          Offset += Fixed->getSExtValue() * Stride;
      } else if (!Index.getIndexedType()->isStructTy()) {
        const uint64_t Count =
            Outer && Outer->isArrayTy() ? Outer->getArrayNumElements() : 0;
        // An array of one is the old way to write a flexible member.
        Size = std::max(Size, Count > 1 ? Count * Stride : Unbounded);
      }
    }
  }

  Span spanOf(const Value *Address, uint64_t Size) {
    int64_t Offset = 0;
    for (int Steps = 0; Steps < 64; ++Steps) {
      Address = Address->stripPointerCastsAndAliases();
      const auto *Step = dyn_cast<GEPOperator>(Address);
      const auto *Local = dyn_cast<IntrinsicInst>(Address);
      if (Step)
        addStep(*Step, Offset, Size);
      else if (!Local || !hasPrefix(Local->getCalledFunction()->getName(),
                                    "llvm.threadlocal.address"))
        break;
      Address = cast<User>(Address)->getOperand(0);
    }
    return {regionOf(Address) + Offset, Size};
  }

  Place targetOf(const Value *Pointer) { return spanOf(Pointer, 0).Start; }

  Operand operandOf(const Value *Value) {
    Operand Result{variableOf(Value), {}};
    if (holdsPointer(Value->getType()))
      Result.Target = targetOf(Value);
    if (const auto *Number = dyn_cast<ConstantInt>(Value))
      Result.Number = Number->getLimitedValue();
    return Result;
  }

  // Every element of an array is also put at index 0, where a variable index
  // looks.
  void readInitialiser(const Constant *Value, Place Exact, Place AtZero) {
    if (!holdsPointer(Value->getType()) || isa<ConstantData>(Value))
      return;
    if (Value->getType()->isPointerTy()) {
      if (!isa<Function>(Value->stripPointerCasts())) {
        Heap.alias(Heap.pointee(Exact), targetOf(Value));
        Heap.alias(Heap.pointee(AtZero), targetOf(Value));
      }
      return;
    }
    auto *Struct = dyn_cast<StructType>(Value->getType());
    for (unsigned Index = 0; Index < Value->getNumOperands(); ++Index) {
      const auto *Part = cast<Constant>(Value->getOperand(Index));
      const int64_t Offset =
          Struct ? uint64_t(
                       Layout.getStructLayout(Struct)->getElementOffset(Index))
                 : Index * uint64_t(Layout.getTypeAllocSize(Part->getType()));
      readInitialiser(Part, Exact + Offset, AtZero + (Struct ? Offset : 0));
    }
  }

  void readGlobal(const GlobalVariable &Global) {
    const StringRef Name = Global.getName();
    if (Name == "__afl_fuzz_ptr" || Name == "__afl_fuzz_len") {
      const Variable Input = Out.addVariable("input");
      Out.addSource(Input);
      Heap.write(Input, {Heap.pointee(regionOf(&Global))});
    } else if (Global.hasInitializer() && !hasPrefix(Name, "llvm.")) {
      readInitialiser(Global.getInitializer(), regionOf(&Global),
                      regionOf(&Global));
    }
  }

  void readTransfer(const Value *Address, const Value *Moved, bool IsWrite) {
    Type *MovedType = Moved->getType();
    const uint64_t Size = Layout.getTypeStoreSize(MovedType).getKnownMinValue();
    Span Where = spanOf(Address, Size);
    Where.HoldsPointer = holdsPointer(MovedType);
    if (IsWrite) {
      Heap.write(variableOf(Moved), Where);
    } else {
      Heap.read(Where, variableOf(Moved));
      Out.addFlow(variableOf(Address), variableOf(Moved));
    }
    if (Where.HoldsPointer)
      for (uint64_t At = 0; At < Size; At += Layout.getPointerSize())
        Heap.assign(Heap.pointee(Where.Start + At), targetOf(Moved));
  }

  void readComputation(const Instruction &I) {
    if (representative(&I) == &I)
      for (const Value *Input : I.operands())
        Out.addFlow(variableOf(Input), variableOf(&I));
    // Casts and offsets are followed by spanOf.
    if (holdsPointer(I.getType()) && !isa<GetElementPtrInst, BitCastInst>(I))
      for (const Value *Input : I.operands())
        if (holdsPointer(Input->getType()))
          Heap.assign(targetOf(&I), targetOf(Input));
  }

  void readCall(const CallBase &Call, const Interface &Caller) {
    if (const auto *Start = dyn_cast<VAStartInst>(&Call)) {
      // va_arg reads through the pointers in the list, wherever the ABI has
      // put them.
      for (const int Offset : {0, 8, 16})
        Heap.write(Caller.Variadic,
                   {Heap.pointee(targetOf(Start->getArgList()) + Offset)});
      return;
    }
    if (isPlumbing(Call))
      return;
    if (isOperator(Call))
      return readComputation(Call);

    const Function *Callee = directCallee(Call);
    Interface Made{Callee ? symbolOf(*Callee) : "",
                   signatureOf(*Call.getFunctionType()),
                   {},
                   operandOf(&Call)};
    for (const Value *Argument : Call.args())
      Made.Arguments.push_back(operandOf(Argument));
    CallGraph.addCall(std::move(Made), originOf(Call));
  }

  void readInstruction(const Instruction &I, const Interface &Holder) {
    if (const auto *Load = dyn_cast<LoadInst>(&I)) {
      readTransfer(Load->getPointerOperand(), Load, false);
    } else if (const auto *Store = dyn_cast<StoreInst>(&I)) {
      readTransfer(Store->getPointerOperand(), Store->getValueOperand(), true);
    } else if (isa<AtomicRMWInst, AtomicCmpXchgInst>(I)) {
      readTransfer(I.getOperand(0), &I, false);
      readTransfer(I.getOperand(0), I.getOperand(I.getNumOperands() - 1), true);
    } else if (const auto *Call = dyn_cast<CallBase>(&I)) {
      readCall(*Call, Holder);
    } else if (isa<ReturnInst>(I) && I.getNumOperands() == 1) {
      const Operand Returned = operandOf(I.getOperand(0));
      Out.addFlow(Returned.Value, Holder.Result.Value);
      if (Returned.Target && Holder.Result.Target)
        Heap.alias(*Returned.Target, *Holder.Result.Target);
    } else if (!I.getType()->isVoidTy()) {
      readComputation(I);
    }
  }

  void readFunction(const Function &Function) {
    Interface Own{symbolOf(Function),
                  signatureOf(*Function.getFunctionType()),
                  {},
                  {Out.addVariable(originOf(Function)), {}}};
    // Each call of an allocator gives an object of its own.
    if (holdsPointer(Function.getReturnType()) &&
        !Function.returnDoesNotAlias())
      Own.Result.Target = Heap.fresh();
    if (Function.isVarArg())
      Own.Variadic = Out.addVariable(originOf(Function));
    for (const Argument &Parameter : Function.args())
      Own.Arguments.push_back(operandOf(&Parameter));

    for (const Instruction &I : instructions(Function)) {
      readInstruction(I, Own);
      if (const StringRef Site = siteOf(I); !Site.empty())
        for (const Value *Operand : operandsOfSite(I))
          Out.addMemory(ownVariable(representative(Operand)), Site,
                        Operand->getType()->isIntegerTy());
    }
    CallGraph.addFunction(std::move(Own));
  }

  const Module &Unit;
  const StringRef UnitName;
  const DataLayout &Layout;
  Facts &Out;
  Memory &Heap;
  Calls &CallGraph;
  StringMap<Place> &Globals;
  DenseMap<const Value *, Variable> Variables;
  DenseMap<const Value *, Place> Regions;
};

} // namespace

void readUnit(const Module &Unit, StringRef Name, Graph &Graph) {
  UnitReader(Unit, Name, Graph).read();
}

} // namespace bayzzer
