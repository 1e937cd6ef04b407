// Questions about LLVM IR that the pass and the value-flow tools must answer
// alike.
#ifndef BAYZZER_IR_H
#define BAYZZER_IR_H

#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/GlobalVariable.h"
#include "llvm/IR/InstrTypes.h"

#include <string>

namespace bayzzer {

// StringRef's own method changed its name between LLVM 14 and 19.
inline bool hasPrefix(llvm::StringRef Text, llvm::StringRef Prefix) {
  return Text.take_front(Prefix.size()) == Prefix;
}

inline llvm::PointerType *bytePointer(llvm::LLVMContext &Context) {
#if LLVM_VERSION_MAJOR >= 17
  return llvm::PointerType::getUnqual(Context);
#else
  return llvm::Type::getInt8PtrTy(Context);
#endif
}

// The function that a call names, through casts and aliases; else null.
inline const llvm::Function *directCallee(const llvm::CallBase &Call) {
  return llvm::dyn_cast<llvm::Function>(
      Call.getCalledOperand()->stripPointerCastsAndAliases());
}

// An indirect call may reach any address-taken function with its signature.
// Pointers are all alike, because C casts them freely.
inline std::string signatureOf(const llvm::FunctionType &Type) {
  std::string Text;
  for (const llvm::Type *Part : Type.subtypes()) {
    if (Part->isPointerTy())
      Text += 'p';
    else if (Part->isIntegerTy())
      Text += 'i' + std::to_string(Part->getIntegerBitWidth());
    else if (Part->isVoidTy())
      Text += 'v';
    else
      Text += Part->isFloatingPointTy() ? 'f' : 'a';
  }
  return Type.isVarArg() ? Text + '.' : Text;
}

// Whether the program holds a pointer to Target. The lists of constructors and
// used symbols do not count.
inline bool isAddressTaken(const llvm::Constant &Target) {
  using namespace llvm;
  for (const Use &U : Target.uses()) {
    const User *Holder = U.getUser();
    if (const auto *Call = dyn_cast<CallBase>(Holder)) {
      if (!Call->isCallee(&U))
        return true;
    } else if (const auto *Global = dyn_cast<GlobalVariable>(Holder)) {
      if (!hasPrefix(Global->getName(), "llvm."))
        return true;
    } else if (const auto *Outer = dyn_cast<Constant>(Holder)) {
      if (!isa<BlockAddress, Function>(Outer) && isAddressTaken(*Outer))
        return true;
    } else {
      return true;
    }
  }
  return false;
}

// Symbols of AFL++'s and the sanitizers' instrumentation.
inline bool isInstrumentation(llvm::StringRef Name) {
  for (const char *Prefix : {"__afl_", "__sancov_", "sancov.", "__sanitizer_",
                             "__cmplog_", "__asan_", "asan."})
    if (hasPrefix(Name, Prefix))
      return true;
  return false;
}

} // namespace bayzzer

#endif
