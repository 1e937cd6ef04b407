// The built-in value-flow extractor. Its argument is a job folder: see job.h.
#include "job.h"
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
  // One unit at a time is in memory, however large the program.
  for (const std::string &Stem : OrExit(bayzzer::listUnits(Arguments[1]))) {
    LLVMContext Context;
    bayzzer::readUnit(*OrExit(bayzzer::loadUnit(Stem, Context)),
                      sys::path::filename(Stem), Graph);
  }
  Graph.CallGraph.connect();
  Graph.Heap.connect();
  OrExit(Graph.Out.write(Arguments[1]));
  return 0;
}
