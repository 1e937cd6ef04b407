// Finds the ordered comparisons in the sources below $PLANT_SOURCE. With
// $PLANT_PLAN it weakens those that the plan names; without, it hands all of
// them to probe.c. It runs before any optimisation, so every build sees the
// same comparisons.
#include "llvm/ADT/StringMap.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/PassPlugin.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include <fstream>

using namespace llvm;

namespace {

// A comparison's rule is the set of orders for which it is true.
enum Order : unsigned { Less = 1, Equal = 2, Greater = 4 };

struct Comparison {
  ICmpInst *instruction;
  std::string name; // FILE:LINE:COLUMN, and #N for the rest of a macro's
};

unsigned ruleOf(const ICmpInst &compare) {
  const auto predicate = compare.getPredicate();
  const bool less = ICmpInst::isLT(predicate) || ICmpInst::isLE(predicate);
  return (less ? Less : Greater) | (compare.isTrueWhenEqual() ? Equal : 0);
}

// Empty for a file outside the subject: the harness or a system header.
std::string pathBelow(StringRef root, const DILocation &location) {
  SmallString<256> path(location.getFilename());
  sys::fs::make_absolute(location.getDirectory(), path);
  sys::path::remove_dots(path, true);
  StringRef rest = path;
  return rest.consume_front(root) && rest.consume_front("/") ? rest.str() : "";
}

std::vector<Comparison> findComparisons(Module &module, StringRef root) {
  std::vector<Comparison> found;
  for (Function &function : module) {
    StringMap<unsigned> earlier;
    for (Instruction &instruction : instructions(function)) {
      auto *compare = dyn_cast<ICmpInst>(&instruction);
      const DILocation *location = instruction.getDebugLoc();
      if (!compare || !compare->isRelational() || !location ||
          compare->getType()->isVectorTy())
        continue;
      std::string name = pathBelow(root, *location);
      if (name.empty())
        continue;
      name += ":" + std::to_string(location->getLine()) + ":" +
              std::to_string(location->getColumn());
      if (const unsigned count = earlier[name]++)
        name += "#" + std::to_string(count + 1);
      found.push_back({compare, name});
    }
  }
  return found;
}

void replace(ICmpInst *compare, Value *outcome) {
  compare->replaceAllUsesWith(outcome);
  compare->eraseFromParent();
}

// Each line of the plan is a new rule, a space and a name.
void weaken(const std::vector<Comparison> &comparisons, const char *planFile) {
  std::ifstream lines(planFile);
  if (!lines)
    report_fatal_error(Twine("cannot read ") + planFile, false);
  StringMap<unsigned> plan;
  for (std::string line; std::getline(lines, line);)
    plan[line.substr(2)] = line[0] - '0';

  for (const auto &[compare, name] : comparisons) {
    const auto entry = plan.find(name);
    if (entry == plan.end())
      continue;
    const unsigned rule = entry->second;
    if (rule == 0 || rule == (Less | Equal | Greater))
      replace(compare, ConstantInt::getBool(compare->getContext(), rule != 0));
    else if (rule != ruleOf(*compare))
      compare->setPredicate(compare->getFlippedStrictnessPredicate());
  }
}

void probe(const std::vector<Comparison> &comparisons, Module &module) {
  for (const auto &[compare, name] : comparisons) {
    IRBuilder<> builder(compare);
    // The layout of probe.c's struct comparison.
    GlobalVariable *text = builder.CreateGlobalString(name);
    GlobalValue::SanitizerMetadata unchecked;
    unchecked.NoAddress = true;
    text->setSanitizerMetadata(unchecked);
    Constant *fields =
        ConstantStruct::getAnon({text, builder.getInt64(ruleOf(*compare))});
    auto *record = new GlobalVariable(module, fields->getType(), false,
                                      GlobalValue::PrivateLinkage, fields);
    record->setSection("plant_comparisons");
    record->setAlignment(Align(8));
    record->setSanitizerMetadata(unchecked);

    Value *left = compare->getOperand(0), *right = compare->getOperand(1);
    Type *word = builder.getInt32Ty();
    Value *less = builder.CreateICmp(compare->isSigned() ? CmpInst::ICMP_SLT
                                                         : CmpInst::ICMP_ULT,
                                     left, right);
    Value *equal = builder.CreateICmpEQ(left, right);
    const FunctionCallee hook = module.getOrInsertFunction(
        "__plant_compare", word, builder.getPtrTy(), word, word);
    Value *outcome =
        builder.CreateCall(hook, {record, builder.CreateZExt(less, word),
                                  builder.CreateZExt(equal, word)});
    replace(compare, builder.CreateIsNotNull(outcome));
  }
}

struct Plant : PassInfoMixin<Plant> {
  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    const char *root = getenv("PLANT_SOURCE");
    if (!root)
      report_fatal_error("PLANT_SOURCE is not set", false);
    const auto comparisons = findComparisons(module, root);
    if (const char *plan = getenv("PLANT_PLAN"))
      weaken(comparisons, plan);
    else
      probe(comparisons, module);
    return PreservedAnalyses::none();
  }

  static bool isRequired() { return true; }
};

} // namespace

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "plant", "1", [](PassBuilder &builder) {
            builder.registerPipelineStartEPCallback(
                [](ModulePassManager &passes, OptimizationLevel) {
                  passes.addPass(Plant());
                });
          }};
}
