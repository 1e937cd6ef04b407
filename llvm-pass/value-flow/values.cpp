#include "values.h"

#include "../checks.h"

#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace bayzzer {
namespace {

constexpr const char *SiteTag = "bayzzer.site";
constexpr const char *LookedUpTag = "bayzzer-looked-up";
constexpr const char *DefinedTag = "bayzzer-defined";

void addParts(const Value *Address, std::vector<const Value *> &Parts) {
  while (true) {
    Address = Address->stripPointerCasts();
    const auto *Step = dyn_cast<GEPOperator>(Address);
    if (!Step)
      break;
    Parts.insert(Parts.end(), Step->idx_begin(), Step->idx_end());
    Address = Step->getPointerOperand();
  }
  Parts.push_back(Address);
}

// The values that a condition compares, or whose overflow it tests.
void addTested(const Value *Condition, int Depth,
               std::vector<const Value *> &Parts) {
  const bool IsTest =
      isa<CmpInst, ExtractValueInst, WithOverflowInst>(Condition) ||
      (isa<BinaryOperator, SelectInst>(Condition) &&
       Condition->getType()->isIntegerTy(1));
  if (!IsTest || Depth == 0)
    return addParts(representative(Condition), Parts);
  for (const Value *Operand : cast<User>(Condition)->operands())
    addTested(Operand, Depth - 1, Parts);
}

} // namespace

const Value *representative(const Value *Value) {
  // Bounded, since unreachable code may refer to itself.
  for (int Steps = 0; Steps < 64; ++Steps) {
    const auto *Step = dyn_cast<GEPOperator>(Value);
    if (!isa<CastInst, FreezeInst>(Value) &&
        !(Step && Step->hasAllConstantIndices()))
      break;
    Value = cast<User>(Value)->getOperand(0);
  }
  return Value;
}

bool varies(const Value &Value) {
  return isa<Argument, Instruction>(Value) && !isa<AllocaInst>(Value) &&
         !Value.getType()->isVoidTy();
}

bool isPlumbing(const CallBase &Call) {
  const Function *Callee = directCallee(Call);
  return Callee && (isInstrumentation(Callee->getName()) ||
                    (Callee->isIntrinsic() && Call.getType()->isVoidTy() &&
                     !isa<MemIntrinsic>(Call)));
}

bool isOperator(const CallBase &Call) {
  return Call.isInlineAsm() ||
         (isa<IntrinsicInst>(Call) && !Call.mayReadOrWriteMemory());
}

std::vector<const Value *> operandsOfSite(const Instruction &Site) {
  std::vector<const Value *> Parts;
  if (const Value *Divisor = divisorOf(Site)) {
    Parts.push_back(Divisor);
  } else if (!failureKind(Site).empty()) {
    for (const Decision &Each : decisionsOf(Site))
      addTested(Each.Branch->getCondition(), /*Depth=*/5, Parts);
  } else if (const auto *Fill = dyn_cast<MemSetInst>(&Site)) {
    addParts(Fill->getRawDest(), Parts);
    addParts(Fill->getLength(), Parts);
  } else if (const auto *Call = dyn_cast<CallBase>(&Site)) {
    for (const Value *Argument : Call->args())
      addParts(Argument, Parts);
  } else {
    addParts(Site.getOperand(isa<StoreInst>(Site) ? 1 : 0), Parts);
  }

  std::vector<const Value *> Varying;
  copy_if(Parts, std::back_inserter(Varying), [](const Value *Part) {
    return !isa<Constant, AllocaInst, MetadataAsValue>(Part);
  });
  if (!Varying.empty())
    return Varying;
  // A fixed address is still a site, so its object stands in.
  const auto Object = find_if(
      Parts, [](const Value *Part) { return Part->getType()->isPointerTy(); });
  return {Object == Parts.end() ? &Site : *Object};
}

void markSite(Instruction &Access, StringRef Name) {
  LLVMContext &Context = Access.getContext();
  Access.setMetadata(SiteTag,
                     MDNode::get(Context, MDString::get(Context, Name)));
}

StringRef siteOf(const Instruction &Access) {
  const MDNode *Node = Access.getMetadata(SiteTag);
  return Node ? cast<MDString>(Node->getOperand(0))->getString() : "";
}

void markLookedUp(Function &Function) { Function.addFnAttr(LookedUpTag); }

void markDefinedByProgram(Function &Function) {
  Function.addFnAttr(DefinedTag);
}

bool isDefinedByProgram(const Function &Function) {
  return Function.hasFnAttribute(DefinedTag);
}

bool mayBeCalledIndirectly(const Function &Function) {
  return Function.hasFnAttribute(LookedUpTag) || isAddressTaken(Function);
}

} // namespace bayzzer
