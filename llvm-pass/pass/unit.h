// What the pass knows of one translation unit. It is filled in before
// AddressSanitizer runs, and used after.
#ifndef BAYZZER_PASS_UNIT_H
#define BAYZZER_PASS_UNIT_H

#include "../checks.h"

#include "llvm/IR/DebugLoc.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

#include <string>
#include <vector>

namespace bayzzer {

// An instruction that touches memory, which is a site if ASan checks it; or
// else one of those in checks.h, which always is.
struct Access {
  unsigned Number;
  unsigned Block;
  std::string Kind; // "load", "store", a kind of check, or the function called
  llvm::DebugLoc Location;
  uint32_t Shape;              // a hash of the expressions that it uses
  llvm::Instruction *Marker;   // stands before the check that ASan may add
  llvm::Instruction *Original; // null if ASan replaces it by a call
  // Calls that can end in a report: ASan's, or the intercepted call itself.
  std::vector<llvm::CallBase *> Reporters;
  unsigned Gauged = 0; // a bit for each operand that gets a gauge
  bool IsCheck = false;
  std::vector<Decision> Decisions{}; // those of a check that get a gauge

  bool isSite() const { return IsCheck || !Reporters.empty(); }
};

struct Block {
  llvm::BasicBlock *Head; // ASan splits blocks; this stays the first part
  llvm::Instruction *Terminator;
  std::vector<const llvm::DILocation *> Lines;
  std::vector<unsigned> Successors;
  std::vector<std::string> Callees;
  std::vector<std::string> IndirectSignatures;
  int Probe = -1;
  int Branch = -1;
  bool FollowsCall = false; // that may not return
};

struct Body {
  llvm::Function *Function;
  std::vector<Block> Blocks;
  std::vector<Access> Accesses;
};

struct Unit {
  std::vector<Body> Bodies;
  std::vector<std::string> AddressTaken;
  std::vector<std::string> Constructors; // and destructors
  std::string Bitcode;
  unsigned ProbeCount = 0;
  unsigned BranchCount = 0;
};

// Whether it may be a site, and is the program's own.
bool isAccess(const llvm::Instruction &I);

// Before optimising: lets fortified string calls become the plain ones, which
// ASan checks. A source file may define _FORTIFY_SOURCE itself.
void unfortify(llvm::Module &Module);

// Before ASan: reads control flow and calls, takes the bitcode, leaves markers.
Unit survey(llvm::Module &Module);

// After ASan: finds the checked accesses, and numbers the probes.
void findSites(Unit &Unit);

// The JSON that src/program/description.rs reads.
std::string describe(const Unit &Unit, const llvm::Module &Module);

// Null unless the unit defines libFuzzer's entry.
llvm::Function *harnessIn(const llvm::Module &Module);

// Adds probes, labels, the record and the constructor; removes the markers.
void instrument(Unit &Unit, llvm::Module &Module, llvm::StringRef Description);

// Whether that is one of AFL++'s counters, or of the guards that number them.
bool belongsToFuzzer(const llvm::Value *Address);

// Before ASan. The optimiser drops AFL++'s own exemption of some.
void exemptCounters(llvm::Module &Module);

// Last of all, since it splits blocks.
void quickenCounters(llvm::Function &Function);

// What a branch or switch decides on; null for other terminators.
llvm::Value *conditionOf(llvm::Instruction &Terminator);

void addBranchProbes(const Unit &Unit, llvm::Module &Module,
                     llvm::GlobalVariable *Descriptor);

// Before ASan: a bit for each operand whose place in its object can vary.
unsigned movingOperands(llvm::Instruction &Access, llvm::StringRef Kind);

// Whether its condition says by degrees how near the check is to failing.
bool hasMargin(const Decision &Decision);
llvm::Value *marginOf(llvm::IRBuilder<> &Builder, const Decision &Decision);
llvm::Value *marginOfDivision(llvm::IRBuilder<> &Builder,
                              const llvm::Instruction &Division);

// The end of a new block that runs before Before, and seldom.
llvm::Instruction *seldomIf(llvm::Value *Condition, llvm::Instruction *Before);

// Returns their switches.
llvm::GlobalVariable *addGauges(const Unit &Unit, llvm::Module &Module,
                                llvm::GlobalVariable *Descriptor, uint64_t Id);

// A function that calls Hook with the descriptor and its own arguments. It
// saves the registers itself, so that its callers' fast paths need not.
llvm::Function *addObserver(llvm::Module &Module, llvm::StringRef Hook,
                            llvm::GlobalVariable *Descriptor,
                            llvm::ArrayRef<llvm::Type *> Parameters);

// The address of a byte in the array that a field of bayzzer_unit points to.
llvm::Value *byteOf(llvm::IRBuilder<> &Builder,
                    llvm::GlobalVariable *Descriptor, size_t FieldOffset,
                    unsigned Index);

} // namespace bayzzer

#endif
