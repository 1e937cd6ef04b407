// What a site's own function shows of it: how its address is made, and what is
// checked before. datalog/risk.rs turns these traits into a probability.
#ifndef BAYZZER_VALUE_FLOW_TRAITS_H
#define BAYZZER_VALUE_FLOW_TRAITS_H

#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"

#include <string>

namespace bayzzer {

class Traits {
public:
  void read(llvm::Module &Unit);

  // Writes Trait.facts.
  llvm::Error write(llvm::StringRef Folder) const;

private:
  std::string Lines;
};

} // namespace bayzzer

#endif
