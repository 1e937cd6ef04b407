// The relations that datalog/ reads, and their files.
#ifndef BAYZZER_VALUE_FLOW_FACTS_H
#define BAYZZER_VALUE_FLOW_FACTS_H

#include "llvm/IR/Instruction.h"
#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace bayzzer {

using Variable = unsigned;

// Stands for a constant. Facts about it are dropped.
constexpr Variable NoVariable = ~0u;

class Facts {
public:
  // Origin, such as "parse.c:12", becomes part of the variable's name.
  Variable addVariable(std::string Origin);
  void addFlow(Variable From, Variable To);
  // A number is an index or a length, and not a pointer.
  void addMemory(Variable Operand, llvm::StringRef Site, bool IsNumber);
  void addSource(Variable Source);

  // Leaves out the variables that lead to no site.
  llvm::Error write(llvm::StringRef Folder);

private:
  std::vector<bool> leadsToSite() const;

  std::vector<std::string> Origins;
  std::vector<std::pair<Variable, Variable>> Flows; // to, from
  std::vector<std::pair<Variable, std::string>> Memory, Indices;
  std::vector<Variable> Sources;
};

// A value's file and line where it has them, else its kind.
std::string originOf(const llvm::Value &Value);

} // namespace bayzzer

#endif
