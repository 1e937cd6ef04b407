// SPDX-License-Identifier: AGPL-3.0-or-later
// Gives SVF's nodes their variables. SVF numbers its nodes differently in each
// run, so variables are made in the order of the bitcode instead.
#ifndef BAYZZER_SVF_VARIABLES_H
#define BAYZZER_SVF_VARIABLES_H

#include "../value-flow/facts.h"

#include "Graphs/SVFG.h"
#include "SVF-LLVM/LLVMModule.h"

#include <map>

namespace bayzzer {

class Variables {
public:
  Variables(const llvm::Module &Program, const SVF::SVFG &Graph, Facts &Out);

  // Every instruction, argument and global has one. A function's stands for
  // what it returns.
  Variable own(const llvm::Value *Value) const;
  // NoVariable for a value that does not vary.
  Variable of(const llvm::Value *Value) const;
  Variable of(const SVF::SVFGNode &Node) const;

  // The variable of the instruction or global that makes an object.
  Variable makerOf(SVF::NodeID Object) const;

private:
  const llvm::Value *valueOf(const SVF::SVFValue *Node) const;
  void addMemoryNodes(const SVF::SVFG &Graph, Facts &Out);

  llvm::DenseMap<const llvm::Value *, Variable> Values;
  llvm::DenseMap<SVF::NodeID, Variable> MemoryNodes;
};

} // namespace bayzzer

#endif
