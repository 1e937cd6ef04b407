// Links a job's units (see value-flow/job.h) into one module for SVF, whose
// package has no linker. It also writes the sites' traits, which need no SVF.
#include "../ir.h"
#include "../value-flow/job.h"
#include "../value-flow/traits.h"
#include "../value-flow/values.h"

#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Linker/Linker.h"

using namespace llvm;

namespace {

// A program and its libraries may define one name twice, and the linker drops
// an inline function that nothing has asked for yet. Every body must stay.
void keepDefinitions(Module &Unit, const Module &Linked) {
  for (GlobalValue &Global : Unit.global_values()) {
    if (auto *Object = dyn_cast<GlobalObject>(&Global))
      Object->setComdat(nullptr);
    if (Global.isDeclarationForLinker() || Global.hasLocalLinkage() ||
        Global.hasAppendingLinkage())
      continue;
    const GlobalValue *Earlier = Linked.getNamedValue(Global.getName());
    const bool IsRival = isa<Function>(Global) && Earlier &&
                         !Earlier->isDeclarationForLinker() &&
                         !Earlier->hasLocalLinkage();
    Global.setLinkage(IsRival ? GlobalValue::InternalLinkage
                              : GlobalValue::WeakODRLinkage);
  }
}

// Units may disagree on flags that only code generation reads.
void dropFlags(Module &Unit) {
  if (NamedMDNode *Flags = Unit.getModuleFlagsMetadata())
    Flags->eraseFromParent();
  Unit.addModuleFlag(Module::Warning, "Debug Info Version",
                     DEBUG_METADATA_VERSION);
}

// The fuzzer's side of the harness, so that its input is an object in SVF.
void addFeeder(Module &Program) {
  LLVMContext &Context = Program.getContext();
  IRBuilder<> Builder(BasicBlock::Create(
      Context, "",
      Function::Create(FunctionType::get(Type::getVoidTy(Context), false),
                       GlobalValue::ExternalLinkage, "bayzzer.feed", Program)));
  Type *Size = Builder.getInt64Ty();
  Type *Bytes = bayzzer::bytePointer(Context);
  Value *Limit = Builder.getInt64(1 << 20);
  const auto Read = [&](Value *&Buffer) {
    Buffer = Builder.CreateCall(
        Program.getOrInsertFunction("malloc", Bytes, Size), Limit);
    return Builder.CreateCall(Program.getOrInsertFunction("read", Size,
                                                          Builder.getInt32Ty(),
                                                          Bytes, Size),
                              {Builder.getInt32(0), Buffer, Limit});
  };
  Value *Buffer = nullptr;
  if (Function *Harness = Program.getFunction("LLVMFuzzerTestOneInput");
      Harness && Harness->arg_size() == 2 &&
      Harness->getArg(0)->getType()->isPointerTy() &&
      Harness->getArg(1)->getType()->isIntegerTy()) {
    Value *Length = Read(Buffer);
    Builder.CreateCall(
        Harness,
        {Builder.CreatePointerCast(Buffer, Harness->getArg(0)->getType()),
         Builder.CreateZExtOrTrunc(Length, Harness->getArg(1)->getType())});
  }
  for (const char *Name : {"__afl_fuzz_ptr", "__afl_fuzz_len"})
    if (GlobalVariable *Holder = Program.getNamedGlobal(Name)) {
      Read(Buffer);
      Builder.CreateStore(
          Builder.CreatePointerCast(Buffer, Holder->getValueType()), Holder);
    }
  Builder.CreateRetVoid();
}

} // namespace

int main(int Count, char **Arguments) {
  if (Count != 3) {
    errs() << "usage: link-bitcode JOB-FOLDER OUTPUT\n";
    return 2;
  }
  const ExitOnError OrExit;
  LLVMContext Context;
  Module Program("program", Context);
  Linker Joiner(Program);
  bayzzer::Traits Traits;
  for (const std::string &Stem : OrExit(bayzzer::listUnits(Arguments[1]))) {
    std::unique_ptr<Module> Unit = OrExit(bayzzer::loadUnit(Stem, Context));
    Traits.read(*Unit);
    keepDefinitions(*Unit, Program);
    dropFlags(*Unit);
    if (Joiner.linkInModule(std::move(Unit)))
      return 1;
  }
  OrExit(Traits.write(Arguments[1]));
  addFeeder(Program);
  for (Function &Function : Program)
    if (!Function.isDeclaration())
      bayzzer::markDefinedByProgram(Function);
  OrExit(writeToOutput(Arguments[2], [&](raw_ostream &Stream) {
    WriteBitcodeToFile(Program, Stream);
    return Error::success();
  }));
  return 0;
}
