// Reads a unit as the optimiser left it, before AddressSanitizer rewrites it.
#include "../ir.h"
#include "../layout.h"
#include "unit.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace bayzzer {
namespace {

bool isIntercepted(StringRef Name) {
  // Listed at build time from this clang's ASan run-time.
  static const StringSet<> Interceptors = {
#include "interceptors.inc"
  };
  // These are intercepted only to keep ASan's own books.
  if (hasPrefix(Name, "__cxa_") || hasPrefix(Name, "_Unwind_") ||
      Name.contains("longjmp"))
    return false;
  const bool IsDelete = hasPrefix(Name, "_ZdlPv") || hasPrefix(Name, "_ZdaPv");
  return IsDelete || Interceptors.contains(Name);
}

// False for calls such as puts("text") and printf("%d", n).
bool canMisuseMemory(const CallBase &Call) {
  bool HasPointer = false, HasLength = false;
  for (const Value *Argument : Call.args()) {
    if (!Argument->getType()->isPointerTy()) {
      HasLength |= !isa<Constant>(Argument);
      continue;
    }
    const auto *Global =
        dyn_cast<GlobalVariable>(Argument->stripPointerCasts());
    if (Global && Global->isConstant())
      HasPointer = true;
    else if (!isa<ConstantPointerNull>(Argument))
      return true;
  }
  return HasPointer && HasLength && !Call.getFunctionType()->isVarArg();
}

// Empty for a call that ASan never checks.
std::string callKind(const CallBase &Call) {
  if (isa<MemSetInst>(Call))
    return "memset";
  if (isa<MemTransferInst>(Call))
    return isa<MemMoveInst>(Call) ? "memmove" : "memcpy";
  const Function *Callee = directCallee(Call);
  const StringRef Name = Callee ? Callee->getName() : "";
  if (hasPrefix(Name, "llvm.masked."))
    return Call.getType()->isVoidTy() ? "store" : "load";
  if (Callee && Callee->isDeclarationForLinker() && isIntercepted(Name) &&
      canMisuseMemory(Call))
    return hasPrefix(Name, "_Zd") ? "delete" : Name.str();
  for (unsigned Index = 0; Index < Call.arg_size(); ++Index)
    if (Call.isByValArgument(Index))
      return "load";
  return "";
}

// A quotient and its remainder are one instruction, and only the first of two
// divisions by one value can be by zero.
bool isFirstDivision(const Instruction &I) {
  const Value *Divisor = divisorOf(I);
  return Divisor && none_of(Divisor->users(), [&](const User *Each) {
           const auto *Other = cast<Instruction>(Each);
           return divisorOf(*Other) == Divisor &&
                  Other->getParent() == I.getParent() && Other->comesBefore(&I);
         });
}

std::string accessKind(const Instruction &I) {
  if (const StringRef Failure = failureKind(I); !Failure.empty())
    return Failure.str();
  if (isFirstDivision(I))
    return "division";
  if (const auto *Call = dyn_cast<CallBase>(&I))
    return callKind(*Call);
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(I))
    return belongsToFuzzer(I.getOperand(0)) ? "" : "store";
  const Value *Address = getLoadStorePointerOperand(&I);
  if (!Address || belongsToFuzzer(Address))
    return "";
  return isa<LoadInst>(I) ? "load" : "store";
}

// Changes if the access's expression or the size of its object is edited.
uint32_t shapeOf(const Value &Part, int Depth) {
  if (const auto *Number = dyn_cast<ConstantInt>(&Part))
    return Number->getLimitedValue();
  Type *Object = nullptr;
  if (const auto *Global = dyn_cast<GlobalVariable>(&Part))
    Object = Global->getValueType();
  else if (const auto *Local = dyn_cast<AllocaInst>(&Part))
    Object = Local->getAllocatedType();
  if (Object)
    return Object->isArrayTy() ? Object->getArrayNumElements() : 0;
  const auto *I = dyn_cast<Instruction>(&Part);
  if (!I || Depth == 0 || isa<PHINode>(I))
    return 0;
  uint32_t Shape = I->getOpcode();
  for (const Value *Operand : I->operands())
    Shape = Shape * 16777619 + shapeOf(*Operand, Depth - 1);
  return Shape;
}

// An inlined call's own line goes to the first block of what it became.
void noteLine(const Instruction &I, Block &Block,
              SmallPtrSetImpl<const DILocation *> &Calls) {
  const DILocation *At = I.getDebugLoc().get();
  if (!At || I.isLifetimeStartOrEnd())
    return;
  do {
    if (At->getLine() && (Block.Lines.empty() || Block.Lines.back() != At))
      Block.Lines.push_back(At);
    At = At->getInlinedAt();
  } while (At && Calls.insert(At).second);
}

std::vector<std::string> constructorsOf(const Module &Module) {
  std::vector<std::string> Names;
  for (const char *Name : {"llvm.global_ctors", "llvm.global_dtors"})
    if (const GlobalVariable *List = Module.getNamedGlobal(Name))
      for (const Value *Entry : List->getInitializer()->operands())
        if (const auto *Parts = dyn_cast<ConstantStruct>(Entry))
          Names.push_back(
              Parts->getOperand(1)->stripPointerCasts()->getName().str());
  return Names;
}

void noteCall(const CallBase &Call, Block &Block) {
  if (Call.isInlineAsm())
    return;
  const Function *Callee = directCallee(Call);
  if (!Callee)
    Block.IndirectSignatures.push_back(signatureOf(*Call.getFunctionType()));
  else if (!Callee->isIntrinsic() && !isInstrumentation(Callee->getName()))
    Block.Callees.push_back(Callee->getName().str());
}

bool isOnLineOf(const Value *Part, const Access &Failure) {
  const auto *I = dyn_cast<Instruction>(Part);
  return I && I->getDebugLoc() && Failure.Location &&
         I->getDebugLoc().getLine() == Failure.Location.getLine();
}

// A check is reached where its condition is tested. One that has no condition
// of its own, as in assert(0), is reached only to fail.
void placeAtCondition(Access &Failure,
                      const DenseMap<const BasicBlock *, unsigned> &Numbers) {
  bool IsPlaced = false;
  for (const Decision &Each : decisionsOf(*Failure.Original)) {
    if (!isOnLineOf(Each.Branch, Failure) &&
        !isOnLineOf(Each.Branch->getCondition(), Failure))
      continue;
    const unsigned Block = Numbers.lookup(Each.Branch->getParent());
    Failure.Block = IsPlaced ? std::min(Failure.Block, Block) : Block;
    IsPlaced = true;
    if (hasMargin(Each))
      Failure.Decisions.push_back(Each);
  }
}

Body surveyFunction(Function &Function, unsigned &AccessCount) {
  Body Result{&Function, {}, {}};
  DenseMap<const BasicBlock *, unsigned> Numbers;
  for (BasicBlock &Head : Function) {
    Numbers[&Head] = Result.Blocks.size();
    Result.Blocks.push_back({&Head, Head.getTerminator(), {}, {}, {}, {}});
  }
  SmallPtrSet<const DILocation *, 32> InlinedCalls;
  for (Block &Block : Result.Blocks) {
    for (const BasicBlock *Next : successors(Block.Head))
      Block.Successors.push_back(Numbers[Next]);
    for (Instruction &I : *Block.Head) {
      if (isa<DbgInfoIntrinsic>(I))
        continue;
      if (const auto *Call = dyn_cast<CallBase>(&I))
        noteCall(*Call, Block);
      noteLine(I, Block, InlinedCalls);
      std::string Kind = accessKind(I);
      if (!Kind.empty())
        Result.Accesses.push_back({AccessCount++,
                                   Numbers[Block.Head],
                                   std::move(Kind),
                                   I.getDebugLoc(),
                                   shapeOf(I, /*Depth=*/4),
                                   nullptr,
                                   &I,
                                   {}});
    }
  }
  for (Access &Access : Result.Accesses) {
    const bool IsFailure = !failureKind(*Access.Original).empty();
    Access.IsCheck = IsFailure || divisorOf(*Access.Original);
    if (IsFailure)
      placeAtCondition(Access, Numbers);
  }
  return Result;
}

Constant *numberOf(const Access &Access) {
  return ConstantInt::get(Type::getInt32Ty(Access.Original->getContext()),
                          Access.Number);
}

void mark(Access &Access) {
  // A call would do as a marker, but would make ASan repeat checks.
  Access.Marker =
      IRBuilder<>(Access.Original).Insert(new FreezeInst(numberOf(Access)));
  if (Access.IsCheck)
    return;
  Access.Gauged = movingOperands(*Access.Original, Access.Kind);
  if (isa<MemIntrinsic>(Access.Original))
    Access.Original = nullptr;
  else if (Access.Kind != "load" && Access.Kind != "store")
    Access.Reporters.push_back(cast<CallBase>(Access.Original));
}

} // namespace

bool isAccess(const Instruction &I) { return !accessKind(I).empty(); }

Unit survey(Module &Module) {
  Unit Result;
  // Bitcode from an earlier run of this pass (-emit-llvm) is complete.
  for (const GlobalVariable &Global : Module.globals())
    if (Global.getSection() == BAYZZER_RECORD_SECTION)
      return Result;

  Result.Constructors = constructorsOf(Module);
  unsigned AccessCount = 0;
  for (Function &Function : Module) {
    if (Function.isIntrinsic() || isInstrumentation(Function.getName()))
      continue;
    if (isAddressTaken(Function))
      Result.AddressTaken.push_back(Function.getName().str());
    if (!Function.isDeclarationForLinker() && Function.hasName() &&
        !Function.hasFnAttribute(Attribute::Naked))
      Result.Bodies.push_back(surveyFunction(Function, AccessCount));
  }

  LLVMContext &Context = Module.getContext();
  const unsigned Tag = Context.getMDKindID(BAYZZER_ACCESS_METADATA);
  for (Body &Body : Result.Bodies)
    for (Access &Access : Body.Accesses)
      Access.Original->setMetadata(
          Tag, MDNode::get(Context, ConstantAsMetadata::get(numberOf(Access))));
  raw_string_ostream Stream(Result.Bitcode);
  WriteBitcodeToFile(Module, Stream);

  for (Body &Body : Result.Bodies)
    for (Access &Access : Body.Accesses)
      mark(Access);
  return Result;
}

} // namespace bayzzer
