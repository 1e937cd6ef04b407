#include "facts.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Function.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;

namespace bayzzer {
namespace {

template <typename Element> void sortUnique(std::vector<Element> &Elements) {
  llvm::sort(Elements);
  Elements.erase(std::unique(Elements.begin(), Elements.end()), Elements.end());
}

Error writeFile(StringRef Folder, StringRef Name,
                function_ref<void(raw_ostream &)> WriteLines) {
  return writeToOutput((Folder + "/" + Name).str(), [&](raw_ostream &Stream) {
    WriteLines(Stream);
    return Error::success();
  });
}

std::string place(StringRef File, unsigned Line) {
  std::string Name = sys::path::filename(File).str();
  // Tabs and line ends separate facts.
  std::replace_if(
      Name.begin(), Name.end(),
      [](unsigned char Character) { return Character < ' '; }, '?');
  return (json::isUTF8(Name) ? Name : json::fixUTF8(Name)) + ":" +
         std::to_string(Line);
}

} // namespace

std::string originOf(const Value &Value) {
  const Function *Holder = nullptr;
  if (const auto *I = dyn_cast<Instruction>(&Value)) {
    if (const DILocation *At = I->getDebugLoc().get(); At && At->getLine())
      return place(At->getFilename(), At->getLine());
    Holder = I->getFunction();
  } else if (const auto *Parameter = dyn_cast<Argument>(&Value)) {
    Holder = Parameter->getParent();
  } else {
    Holder = dyn_cast<Function>(&Value);
  }
  if (const DISubprogram *Whole = Holder ? Holder->getSubprogram() : nullptr)
    return place(Whole->getFilename(), Whole->getLine());
  return Holder ? "local" : "global";
}

Variable Facts::addVariable(std::string Origin) {
  Origins.push_back(std::move(Origin));
  return Origins.size() - 1;
}

void Facts::addFlow(Variable From, Variable To) {
  if (From != NoVariable && To != NoVariable && From != To)
    Flows.emplace_back(To, From);
}

void Facts::addMemory(Variable Operand, StringRef Site, bool IsNumber) {
  if (Operand == NoVariable)
    return;
  Memory.emplace_back(Operand, Site.str());
  if (IsNumber)
    Indices.push_back(Memory.back());
}

void Facts::addSource(Variable Source) {
  if (Source != NoVariable)
    Sources.push_back(Source);
}

// Flows must be sorted.
std::vector<bool> Facts::leadsToSite() const {
  std::vector<bool> Leads(Origins.size());
  std::vector<Variable> Pending;
  for (const auto &Fact : Memory)
    Pending.push_back(Fact.first);
  while (!Pending.empty()) {
    const Variable To = Pending.back();
    Pending.pop_back();
    if (Leads[To])
      continue;
    Leads[To] = true;
    for (auto Flow = lower_bound(Flows, std::make_pair(To, Variable(0)));
         Flow != Flows.end() && Flow->first == To; ++Flow)
      Pending.push_back(Flow->second);
  }
  return Leads;
}

Error Facts::write(StringRef Folder) {
  sortUnique(Flows);
  sortUnique(Memory);
  sortUnique(Indices);
  sortUnique(Sources);
  const std::vector<bool> Kept = leadsToSite();
  // Padded, so that names sort in the order of the code.
  std::vector<std::string> Names(Origins.size());
  for (Variable Each = 0; Each < Origins.size(); ++Each)
    if (Kept[Each])
      raw_string_ostream(Names[Each])
          << format("v%08u@", Each) << Origins[Each];

  Error Failure = writeFile(Folder, "Input.facts", [&](raw_ostream &Out) {
    for (const std::string &Name : Names)
      if (!Name.empty())
        Out << Name << '\n';
  });
  const auto Also = [&](StringRef Name,
                        function_ref<void(raw_ostream &)> Lines) {
    Failure = joinErrors(std::move(Failure), writeFile(Folder, Name, Lines));
  };
  Also("Source.facts", [&](raw_ostream &Out) {
    for (const Variable Source : Sources)
      if (Kept[Source])
        Out << Names[Source] << '\n';
  });
  Also("Flow.facts", [&](raw_ostream &Out) {
    for (const auto &[To, From] : Flows)
      if (Kept[To])
        Out << Names[From] << '\t' << Names[To] << '\n';
  });
  Also("Memory.facts", [&](raw_ostream &Out) {
    for (const auto &[Operand, Site] : Memory)
      Out << Names[Operand] << '\t' << Site << '\n';
  });
  Also("Index.facts", [&](raw_ostream &Out) {
    for (const auto &[Operand, Site] : Indices)
      Out << Names[Operand] << '\t' << Site << '\n';
  });
  return Failure;
}

} // namespace bayzzer
