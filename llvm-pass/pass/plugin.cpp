// Places the pass's parts in clang's pipeline: one before the optimiser, and
// two around AddressSanitizer.
#include "lines.h"
#include "unit.h"

#include "llvm/Passes/PassBuilder.h"
// It moved while LLVM 22 was being developed.
#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

#include <memory>

using namespace llvm;

namespace {

struct BeforeOptimiser : PassInfoMixin<BeforeOptimiser> {
  std::shared_ptr<bayzzer::SourceAccesses> Source;

  PreservedAnalyses run(Module &Module, ModuleAnalysisManager &) {
    bayzzer::keepEndingsApart(Module);
    bayzzer::unfortify(Module);
    Source->note(Module);
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }
};

struct BeforeSanitizer : PassInfoMixin<BeforeSanitizer> {
  std::shared_ptr<bayzzer::Unit> Unit;
  std::shared_ptr<bayzzer::SourceAccesses> Source;

  PreservedAnalyses run(Module &Module, ModuleAnalysisManager &) {
    bayzzer::restoreLines(Module, *Source);
    bayzzer::exemptCounters(Module);
    const auto Continuations = bayzzer::splitAfterCalls(Module);
    *Unit = bayzzer::survey(Module);
    for (bayzzer::Body &Body : Unit->Bodies)
      for (bayzzer::Block &Block : Body.Blocks)
        Block.FollowsCall = Continuations.contains(Block.Head);
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }
};

struct AfterSanitizer : PassInfoMixin<AfterSanitizer> {
  std::shared_ptr<bayzzer::Unit> Unit;

  PreservedAnalyses run(Module &Module, ModuleAnalysisManager &) {
    if (!Unit->Bitcode.empty()) {
      bayzzer::findSites(*Unit);
      bayzzer::instrument(*Unit, Module, bayzzer::describe(*Unit, Module));
    }
    *Unit = {};
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }
};

void registerCallbacks(PassBuilder &Builder) {
  auto Unit = std::make_shared<bayzzer::Unit>();
  auto Source = std::make_shared<bayzzer::SourceAccesses>();
  // The callbacks' other parameters differ between releases.
  Builder.registerOptimizerLastEPCallback(
      [Unit, Source](ModulePassManager &Passes, auto...) {
        Passes.addPass(BeforeSanitizer{{}, Unit, Source});
      });
  // Clang registers ASan after it has loaded the plugins, so a callback comes
  // after ASan's only if it is registered while the pipeline is being built.
  Builder.registerPipelineStartEPCallback(
      [Unit, Source, &Builder](ModulePassManager &First, OptimizationLevel) {
        First.addPass(BeforeOptimiser{{}, Source});
        Builder.registerOptimizerLastEPCallback(
            [Unit](ModulePassManager &Passes, auto...) {
              Passes.addPass(AfterSanitizer{{}, Unit});
            });
      });
}

} // namespace

extern "C" LLVM_ATTRIBUTE_WEAK PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "bayzzer", "1", registerCallbacks};
}
