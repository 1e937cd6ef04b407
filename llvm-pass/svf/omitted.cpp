// SPDX-License-Identifier: AGPL-3.0-or-later
#include "omitted.h"

#include "../ir.h"
#include "../value-flow/library.h"
#include "../value-flow/values.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace bayzzer {
namespace {

// Whole objects, each known by the variable of what makes it; sorted.
using Objects = std::vector<Variable>;
// The variables that are read from, or written to, each set of objects.
using Transfers = std::map<Objects, std::vector<Variable>>;

class Adder {
public:
  Adder(SVF::PointerAnalysis &Pointers, const Variables &Names, Facts &Out)
      : Pointers(Pointers), Names(Names), Out(Out) {}

  void add(const Module &Program) {
    for (const Function &Function : Program)
      if (!Function.isDeclaration() && mayBeCalledIndirectly(Function))
        BySignature[signatureOf(*Function.getFunctionType())].push_back(
            &Function);
    for (const Function &Function : Program)
      for (const Instruction &I : instructions(Function))
        addInstruction(I);
    // SVF's memory SSA already joins the program's own stores to its loads,
    // unless one of them is of a whole struct. Those count as a library's.
    connect(LibraryWrites, Loads);
    connect(LibraryWrites, LibraryReads);
    connect(Stores, LibraryReads);
  }

private:
  Objects objectsOf(const Value *Pointer, bool OneFurther = false) {
    Objects Found;
    if (!Pointer->getType()->isPointerTy() || !Modules.hasValueNode(Pointer))
      return Found;
    SVF::PointsTo Targets = Pointers.getPts(Modules.getValueNode(Pointer));
    if (OneFurther)
      for (const SVF::NodeID Holder : std::exchange(Targets, {}))
        for (const SVF::NodeID Field : Pointers.getAllFieldsObjVars(Holder))
          Targets |= Pointers.getPts(Field);
    for (const SVF::NodeID Object : Targets)
      if (!Pointers.isBlkObjOrConstantObj(Object))
        Found.push_back(Names.makerOf(Object));
    llvm::sort(Found);
    Found.erase(std::unique(Found.begin(), Found.end()), Found.end());
    return Found;
  }

  // Through one variable for each object, and one for each set of objects.
  void connect(const Transfers &Writes, const Transfers &Reads) {
    std::map<Variable, Variable> Contents;
    for (const auto &[Written, Values] : Writes) {
      const Variable Joined = Out.addVariable("memory");
      for (const Variable Value : Values)
        Out.addFlow(Value, Joined);
      for (const Variable Object : Written) {
        const auto [Entry, IsNew] = Contents.try_emplace(Object);
        if (IsNew)
          Entry->second = Out.addVariable("memory");
        Out.addFlow(Joined, Entry->second);
      }
    }
    for (const auto &[Read, Values] : Reads) {
      Variable Joined = NoVariable;
      for (const Variable Object : Read)
        if (const auto Content = Contents.find(Object);
            Content != Contents.end()) {
          if (Joined == NoVariable)
            Joined = Out.addVariable("memory");
          Out.addFlow(Content->second, Joined);
        }
      for (const Variable Value : Values)
        Out.addFlow(Joined, Value);
    }
  }

  void addLibraryCall(const CallBase &Call, StringRef Name) {
    const LibraryModel Known = modelOf(Name);
    if (Known.Effect == LibraryModel::Ignore ||
        Known.Effect == LibraryModel::Reallocate)
      return;
    const Variable Data = Out.addVariable(originOf(Call));
    if (Known.givesInput())
      Out.addSource(Data);
    for (unsigned Index = 0; Index < Call.arg_size(); ++Index) {
      const Value *Argument = Call.getArgOperand(Index);
      if (Known.reads(Index)) {
        Out.addFlow(Names.of(Argument), Data);
        LibraryReads[objectsOf(Argument)].push_back(Data);
      }
      if (Known.writes(Index))
        LibraryWrites[objectsOf(Argument, Known.writesIndirectly())].push_back(
            Data);
    }
    if (Known.writesResultBuffer())
      LibraryWrites[objectsOf(&Call)].push_back(Data);
    if (Known.decidesResult(Call.getType()->isPointerTy()))
      Out.addFlow(Data, Names.of(&Call));
  }

  void link(const CallBase &Call, const Function &Callee) {
    for (const auto [Given, Parameter] : zip(Call.args(), Callee.args()))
      Out.addFlow(Names.of(Given), Names.of(&Parameter));
    Out.addFlow(Names.own(&Callee), Names.of(&Call));
  }

  void addCall(const CallBase &Call) {
    const Function *Callee = directCallee(Call);
    // SVF gives some library functions a body, which moves only pointers.
    if (Callee && !isDefinedByProgram(*Callee))
      addLibraryCall(Call, Callee->getName());
    else if (Callee)
      link(Call, *Callee);
    else if (!Pointers.hasIndCSCallees(Modules.getCallICFGNode(&Call)))
      for (const Function *Each :
           BySignature[signatureOf(*Call.getFunctionType())])
        link(Call, *Each);
  }

  void addInstruction(const Instruction &I) {
    const auto *Call = dyn_cast<CallBase>(&I);
    if (Call && isPlumbing(*Call))
      return;
    if (Call && !isOperator(*Call))
      return addCall(*Call);
    if (const auto *Store = dyn_cast<StoreInst>(&I)) {
      const Value *Stored = Store->getValueOperand();
      Out.addFlow(Names.of(Stored), Names.own(Store));
      if (Names.of(Stored) != NoVariable && !Stored->getType()->isPointerTy())
        (Stored->getType()->isAggregateType()
             ? LibraryWrites
             : Stores)[objectsOf(Store->getPointerOperand())]
            .push_back(Names.of(Stored));
      return;
    }
    if (isa<LoadInst>(I) && !I.getType()->isPointerTy())
      (I.getType()->isAggregateType() ? LibraryReads
                                      : Loads)[objectsOf(I.getOperand(0))]
          .push_back(Names.of(&I));
    const Variable Result =
        isa<ReturnInst>(I) ? Names.own(I.getFunction()) : Names.of(&I);
    for (const Value *Operand : I.operands())
      Out.addFlow(Names.of(Operand), Result);
  }

  SVF::LLVMModuleSet &Modules = *SVF::LLVMModuleSet::getLLVMModuleSet();
  SVF::PointerAnalysis &Pointers;
  const Variables &Names;
  Facts &Out;
  std::map<std::string, std::vector<const Function *>> BySignature;
  Transfers Loads, Stores, LibraryReads, LibraryWrites;
};

} // namespace

void addOmittedFlows(const Module &Program, SVF::PointerAnalysis &Pointers,
                     const Variables &Names, Facts &Out) {
  Adder(Pointers, Names, Out).add(Program);
}

} // namespace bayzzer
