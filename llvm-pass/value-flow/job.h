// The folder that src/analysis/value_flow.rs prepares for a value-flow tool:
//   NAME.bc     a unit's bitcode
//   NAME.json   {"sites": [[access, site]...], "discarded": [function...],
//                "opened": whether its library is opened at run time}
// The tool writes its facts into the same folder.
#ifndef BAYZZER_VALUE_FLOW_JOB_H
#define BAYZZER_VALUE_FLOW_JOB_H

#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"

#include <memory>
#include <string>
#include <vector>

namespace bayzzer {

// Paths without extension, sorted.
llvm::Expected<std::vector<std::string>> listUnits(llvm::StringRef Folder);

// Discarded functions come back as declarations. For the marks, see values.h.
llvm::Expected<std::unique_ptr<llvm::Module>>
loadUnit(const std::string &Stem, llvm::LLVMContext &Context);

} // namespace bayzzer

#endif
