// The folder that src/analysis/value_flow.rs prepares for a value-flow tool:
//   NAME.bc     a unit's bitcode
//   NAME.json   {"sites": [[access, site]...], "discarded": [function...]}
// The tool writes its facts into the same folder.
#ifndef BAYZZER_VALUE_FLOW_JOB_H
#define BAYZZER_VALUE_FLOW_JOB_H

#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"

#include <memory>
#include <string>
#include <vector>

namespace bayzzer {

struct JobUnit {
  std::unique_ptr<llvm::Module> Module;
  llvm::DenseMap<const llvm::Instruction *, std::string> Sites;
};

// Paths without extension, sorted.
llvm::Expected<std::vector<std::string>> listUnits(llvm::StringRef Folder);

// Functions whose code the linker left out come back as declarations.
llvm::Expected<JobUnit> loadUnit(const std::string &Stem,
                                 llvm::LLVMContext &Context);

// The values that decide where a site's access goes and how long it is: base
// pointers, indices and lengths. Never empty.
std::vector<const llvm::Value *> operandsOfSite(const llvm::Instruction &Site);

} // namespace bayzzer

#endif
