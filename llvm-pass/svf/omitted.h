// SPDX-License-Identifier: AGPL-3.0-or-later
// SVF follows pointers. Its graph loses numbers that pass through indices,
// intrinsics, aggregates, library functions, and calls that it cannot resolve.
#ifndef BAYZZER_SVF_OMITTED_H
#define BAYZZER_SVF_OMITTED_H

#include "variables.h"

#include "MemoryModel/PointerAnalysis.h"

namespace bayzzer {

void addOmittedFlows(const llvm::Module &Program,
                     SVF::PointerAnalysis &Pointers, const Variables &Names,
                     Facts &Out);

} // namespace bayzzer

#endif
