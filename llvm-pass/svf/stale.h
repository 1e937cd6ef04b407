// SPDX-License-Identifier: AGPL-3.0-or-later
// Finds the sites whose pointer is held across a call that may free or move its
// object. That some free may precede a use says little: it does for many sites.
#ifndef BAYZZER_SVF_STALE_H
#define BAYZZER_SVF_STALE_H

#include "MemoryModel/PointerAnalysis.h"
#include "SVF-LLVM/LLVMModule.h"

#include "llvm/Support/Error.h"

namespace bayzzer {

// Adds to the folder's Trait.facts.
llvm::Error addStaleSites(const llvm::Module &Program,
                          SVF::PointerAnalysis &Pointers,
                          llvm::StringRef Folder);

} // namespace bayzzer

#endif
