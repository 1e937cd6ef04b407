// SPDX-License-Identifier: AGPL-3.0-or-later
// Writes the facts of SVF's full sparse value-flow graph, built on Andersen's
// analysis. This program links SVF, and so has SVF's licence.
#include "../value-flow/values.h"
#include "omitted.h"
#include "stale.h"

#include "MSSA/SVFGBuilder.h"
#include "SVF-LLVM/SVFIRBuilder.h"
#include "Util/Options.h"
#include "WPA/Andersen.h"

#include "llvm/IR/InstIterator.h"

#include <csignal>
#include <sys/prctl.h>

int main(int Count, char **Arguments) {
  // An analysis that never ends must not outlive whoever was timing it.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const std::vector<std::string> Paths =
      OptionBase::parseOptions(Count, Arguments, "Bayzzer's SVF driver",
                               "-extapi=FILE -stat=false BITCODE FACTS-FOLDER");
  if (Paths.size() != 2)
    return 2;

  SVF::LLVMModuleSet::buildSVFModule({Paths[0]});
  const llvm::Module &Program =
      *SVF::LLVMModuleSet::getLLVMModuleSet()->getMainLLVMModule();
  SVF::SVFIRBuilder Statements;
  SVF::Andersen &Pointers =
      *SVF::AndersenWaveDiff::createAndersenWaveDiff(Statements.build());
  SVF::SVFGBuilder Builder(/*WithIndirectCalls=*/true, /*Optimised=*/false);
  const SVF::SVFG &Graph = *Builder.buildFullSVFG(&Pointers);

  bayzzer::Facts Out;
  const bayzzer::Variables Names(Program, Graph, Out);
  for (const auto &[Id, Node] : Graph) {
    const bayzzer::Variable From = Names.of(*Node);
    for (const SVF::SVFGEdge *Edge : Node->getOutEdges())
      Out.addFlow(From, Names.of(*Edge->getDstNode()));
  }
  bayzzer::addOmittedFlows(Program, Pointers, Names, Out);

  for (const llvm::Function &Function : Program)
    for (const llvm::Instruction &I : llvm::instructions(Function))
      if (const llvm::StringRef Site = bayzzer::siteOf(I); !Site.empty())
        for (const llvm::Value *Operand : bayzzer::operandsOfSite(I)) {
          // A literal address, such as null, has no variable.
          const bayzzer::Variable Own =
              Names.own(bayzzer::representative(Operand));
          Out.addMemory(Own == bayzzer::NoVariable ? Out.addVariable("global")
                                                   : Own,
                        Site, Operand->getType()->isIntegerTy());
        }
  llvm::ExitOnError()(Out.write(Paths[1]));
  llvm::ExitOnError()(bayzzer::addStaleSites(Program, Pointers, Paths[1]));
  // Freeing SVF's graphs takes seconds.
  _exit(0);
}
