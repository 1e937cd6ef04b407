// The built-in value-flow extractor. Its argument is a job folder: see job.h.
#include "job.h"
#include "traits.h"
#include "unit_reader.h"

#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;

int main(int Count, char **Arguments) {
  if (Count != 2) {
    errs() << "usage: value-flow JOB-FOLDER\n";
    return 2;
  }
  const ExitOnError OrExit;
  bayzzer::Graph Graph;
  bayzzer::Traits Traits;
  // One unit at a time is in memory, however large the program.
  for (const std::string &Stem : OrExit(bayzzer::listUnits(Arguments[1]))) {
    LLVMContext Context;
    const auto Unit = OrExit(bayzzer::loadUnit(Stem, Context));
    bayzzer::readUnit(*Unit, sys::path::filename(Stem), Graph);
    Traits.read(*Unit);
  }
  Graph.CallGraph.connect();
  Graph.Heap.connect();
  OrExit(Graph.Out.write(Arguments[1]));
  OrExit(Traits.write(Arguments[1]));
  return 0;
}
