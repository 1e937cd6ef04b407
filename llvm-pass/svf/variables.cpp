// SPDX-License-Identifier: AGPL-3.0-or-later
#include "variables.h"

#include "../value-flow/values.h"

#include "llvm/IR/InstIterator.h"

namespace bayzzer {

using SVF::SVFUtil::dyn_cast;
using SVF::SVFUtil::isa;

Variables::Variables(const llvm::Module &Program, const SVF::SVFG &Graph,
                     Facts &Out) {
  const auto Add = [&](const llvm::Value &Value) {
    Values[&Value] = Out.addVariable(originOf(Value));
  };
  for (const llvm::GlobalVariable &Global : Program.globals())
    Add(Global);
  for (const llvm::Function &Function : Program) {
    Add(Function);
    llvm::for_each(Function.args(), Add);
    llvm::for_each(llvm::instructions(Function), Add);
  }
  addMemoryNodes(Graph, Out);
}

Variable Variables::own(const llvm::Value *Value) const {
  const auto Found = Values.find(Value);
  return Found == Values.end() ? NoVariable : Found->second;
}

Variable Variables::of(const llvm::Value *Value) const {
  Value = representative(Value);
  return varies(*Value) ? own(Value) : NoVariable;
}

const llvm::Value *Variables::valueOf(const SVF::SVFValue *Node) const {
  const SVF::LLVMModuleSet &Modules = *SVF::LLVMModuleSet::getLLVMModuleSet();
  if (const auto *Return = dyn_cast<SVF::RetICFGNode>(Node))
    Node = Return->getCallICFGNode();
  else if (const auto *Entry = dyn_cast<SVF::FunEntryICFGNode>(Node))
    Node = Entry->getFun();
  else if (const auto *Exit = dyn_cast<SVF::FunExitICFGNode>(Node))
    Node = Exit->getFun();
  return Modules.hasLLVMValue(Node) ? Modules.getLLVMValue(Node) : nullptr;
}

Variable Variables::makerOf(SVF::NodeID Object) const {
  return own(valueOf(SVF::SVFIR::getPAG()->getBaseObject(Object)));
}

Variable Variables::of(const SVF::SVFGNode &Node) const {
  if (isa<SVF::MRSVFGNode>(&Node))
    return MemoryNodes.lookup(Node.getId());
  if (isa<SVF::NullPtrSVFGNode>(&Node) || isa<SVF::AddrSVFGNode>(&Node) ||
      !Node.getFun())
    return NoVariable;
  if (isa<SVF::ActualParmSVFGNode>(&Node) ||
      isa<SVF::FormalParmSVFGNode>(&Node)) {
    const llvm::Value *Passed = valueOf(Node.getValue());
    return Passed ? of(Passed) : NoVariable;
  }
  // The rest belong to an instruction, or to a function's return. The several
  // nodes that SVF makes of one library call or aggregate become one.
  const llvm::Value *Holder = valueOf(Node.getICFGNode());
  return Holder ? own(representative(Holder)) : NoVariable;
}

// A version of a memory region is known by its place, its kind and its fields.
void Variables::addMemoryNodes(const SVF::SVFG &Graph, Facts &Out) {
  using Region = std::vector<std::pair<Variable, int64_t>>;
  std::map<Region, unsigned> RegionOrder;
  std::vector<std::pair<const SVF::MRSVFGNode *, const unsigned *>> Found;
  SVF::Map<SVF::NodeBS, const unsigned *> Seen;
  for (const auto &[Id, Node] : Graph)
    if (const auto *Version = dyn_cast<SVF::MRSVFGNode>(Node)) {
      const unsigned *&Position = Seen[Version->getPointsTo()];
      if (!Position) {
        Region Fields;
        for (const SVF::NodeID Object : Version->getPointsTo()) {
          const auto *Field =
              dyn_cast<SVF::GepObjVar>(SVF::SVFIR::getPAG()->getSVFVar(Object));
          Fields.emplace_back(makerOf(Object),
                              Field ? Field->getConstantFieldIdx() : -1);
        }
        llvm::sort(Fields);
        Position = &RegionOrder[std::move(Fields)];
      }
      Found.emplace_back(Version, Position);
    }
  unsigned Next = 0;
  for (auto &[Fields, Position] : RegionOrder)
    Position = Next++;

  std::map<std::tuple<Variable, int, unsigned>,
           std::vector<const SVF::MRSVFGNode *>>
      Ordered;
  for (const auto &[Version, Position] : Found)
    Ordered[{own(valueOf(Version->getICFGNode())), Version->getNodeKind(),
             *Position}]
        .push_back(Version);
  for (const auto &[Key, Versions] : Ordered) {
    const Variable Shared = Out.addVariable("memory");
    for (const SVF::MRSVFGNode *Version : Versions)
      MemoryNodes[Version->getId()] = Shared;
  }
}

} // namespace bayzzer
