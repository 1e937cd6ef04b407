// Writes a unit's functions, blocks, calls and sites as JSON.
#include "../ir.h"
#include "unit.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

#include <array>

using namespace llvm;

namespace bayzzer {
namespace {

// Each name and path is written once, and referred to by its index.
class Strings {
public:
  unsigned indexOf(StringRef Text) {
    const auto [Entry, IsNew] = Indices.try_emplace(Text, Texts.size());
    if (IsNew)
      Texts.push_back(json::isUTF8(Text) ? Text.str() : json::fixUTF8(Text));
    return Entry->second;
  }
  const std::vector<std::string> &all() const { return Texts; }

private:
  StringMap<unsigned> Indices;
  std::vector<std::string> Texts;
};

std::string pathOf(const DIScope &Scope) {
  SmallString<256> Path;
  if (!sys::path::is_absolute(Scope.getFilename()))
    Path = Scope.getDirectory();
  sys::path::append(Path, Scope.getFilename());
  sys::path::remove_dots(Path, /*remove_dot_dot=*/true);
  return std::string(Path);
}

std::string sourceOf(const Module &Module) {
  for (const DICompileUnit *Source : Module.debug_compile_units())
    return pathOf(*Source);
  return Module.getSourceFileName();
}

// As src/source/mod.rs hashes a text: a checkout's line ends change nothing.
uint64_t hashOf(StringRef Text) {
  Text.consume_front("\xef\xbb\xbf");
  std::string Plain;
  copy_if(Text, std::back_inserter(Plain), [](char C) { return C != '\r'; });
  return xxHash64(Plain);
}

// Whether it has no code that ASan checks.
bool isUnchecked(const Unit &Unit) {
  return none_of(Unit.Bodies, [](const Body &Body) {
    return Body.Function->hasFnAttribute(Attribute::SanitizeAddress);
  });
}

// The function whose source holds the access, which may have been inlined.
std::string sourceFunction(const Access &Access, const Function &Holder) {
  if (!Access.Location || !Access.Location.getInlinedAt())
    return demangle(Holder.getName().str());
  const DISubprogram *Inlined = Access.Location->getScope()->getSubprogram();
  if (Inlined->getLinkageName().empty())
    return Inlined->getName().str();
  return demangle(Inlined->getLinkageName().str());
}

// Names an access within its function. Lines count from the start of each
// enclosing function, so that edits elsewhere in the file change nothing.
std::string positionOf(const Access &Access) {
  std::string Position = Access.Kind;
  for (const DILocation *At = Access.Location.get(); At;
       At = At->getInlinedAt()) {
    const DISubprogram *Scope = At->getScope()->getSubprogram();
    const int Line = int(At->getLine()) - int(Scope->getLine());
    Position += (" " + Scope->getName() + ":" + Twine(Line) + ":" +
                 Twine(At->getColumn()))
                    .str();
  }
  return Position;
}

class Writer {
public:
  explicit Writer(raw_ostream &Stream) : Json(Stream) {}

  void unit(const Unit &Unit, const Module &Module) {
    Json.object([&] {
      text("source", sourceOf(Module));
      Json.attribute("probe_count", Unit.ProbeCount);
      Json.attribute("branch_count", Unit.BranchCount);
      texts("constructors", Unit.Constructors);
      texts("address_taken", Unit.AddressTaken);
      Json.attributeArray("functions", [&] {
        for (const Body &Body : Unit.Bodies)
          Json.object([&] { function(Body); });
      });
      Json.attributeArray("aliases", [&] {
        for (const GlobalAlias &Alias : Module.aliases())
          alias(Alias);
      });
      Json.attribute("unchecked", isUnchecked(Unit));
      if (harnessIn(Module))
        Json.attribute("harness_pointer", true);
      Json.attributeArray("hashes", [&] { hashes(Module); });
      Json.attribute("strings", json::Array(Table.all()));
    });
  }

private:
  void text(StringRef Key, StringRef Text) {
    Json.attribute(Key, Table.indexOf(Text));
  }

  void texts(StringRef Key, const std::vector<std::string> &Texts) {
    if (Texts.empty())
      return;
    Json.attributeArray(Key, [&] {
      for (const std::string &Text : Texts)
        Json.value(Table.indexOf(Text));
    });
  }

  // Of each file that it has lines from, and that can be read.
  void hashes(const Module &Module) {
    for (const DICompileUnit *Source : Module.debug_compile_units())
      fileOf(*Source);
    for (const auto &[File, Index] : Files) {
      std::string Path = File ? pathOf(*File) : "";
      // Under a map of prefixes, only a relative name may still lead to it.
      if (File && !sys::fs::exists(Path))
        Path = File->getFilename().str();
      // Reading a pipe might never end.
      if (!sys::fs::is_regular_file(Path))
        continue;
      if (const auto Content = MemoryBuffer::getFile(Path))
        Json.array([&, Index = Index] {
          Json.value(Index);
          Json.value(int64_t(hashOf((*Content)->getBuffer()) >> 1));
        });
    }
  }

  // C++ constructors and destructors are often called by another name.
  void alias(const GlobalAlias &Alias) {
    const Value *Target = Alias.getAliasee()->stripPointerCastsAndAliases();
    if (isa<Function>(Target) && !Alias.hasLocalLinkage())
      Json.object([&] {
        text("name", Alias.getName());
        text("target", Target->getName());
      });
  }

  void function(const Body &Body) {
    const Function &Function = *Body.Function;
    text("name", Function.getName());
    text("signature", signatureOf(*Function.getFunctionType()));
    Json.attribute("local", Function.hasLocalLinkage());
    Json.attributeArray("blocks", [&] {
      for (const Block &Block : Body.Blocks)
        Json.object([&] { block(Block); });
    });
    StringMap<unsigned> Repeats;
    Json.attributeArray("sites", [&] {
      for (const Access &Access : Body.Accesses)
        if (Access.isSite())
          Json.object([&] { site(Access, Function, Repeats); });
    });
  }

  unsigned fileOf(const DIScope &Scope) {
    const auto [Entry, IsNew] = Files.insert({Scope.getFile(), 0});
    if (IsNew)
      Entry->second = Table.indexOf(pathOf(Scope));
    return Entry->second;
  }

  // Each is a file, a line, and the line on which its function starts.
  void lines(const Block &Block) {
    std::vector<std::array<unsigned, 3>> Lines;
    for (const DILocation *At : Block.Lines) {
      const DISubprogram &Whole = *At->getScope()->getSubprogram();
      const unsigned File = fileOf(*At->getScope());
      Lines.push_back(
          {File, At->getLine(), File == fileOf(Whole) ? Whole.getLine() : 0});
    }
    sort(Lines);
    Lines.erase(std::unique(Lines.begin(), Lines.end()), Lines.end());
    for (const auto &Line : Lines)
      Json.array([&] {
        for (const unsigned Number : Line)
          Json.value(Number);
      });
  }

  void block(const Block &Block) {
    if (Block.Probe >= 0)
      Json.attribute("probe", Block.Probe);
    if (Block.Branch >= 0)
      Json.attribute("branch", Block.Branch);
    if (!Block.Lines.empty())
      Json.attributeArray("lines", [&] { lines(Block); });
    if (!Block.Successors.empty())
      Json.attribute("next", json::Array(Block.Successors));
    texts("calls", Block.Callees);
    texts("indirect", Block.IndirectSignatures);
  }

  void site(const Access &Access, const Function &Function,
            StringMap<unsigned> &Repeats) {
    // Macros and unrolled loops put several accesses at one position.
    std::string Position = positionOf(Access);
    Position += '#' + std::to_string(Repeats[Position]++);
    Json.attribute("position", int64_t(xxHash64(Position) >> 1));
    Json.attribute("shape", Access.Shape);
    Json.attribute("access", Access.Number);
    Json.attribute("block", Access.Block);
    text("kind", Access.Kind);
    text("function", sourceFunction(Access, Function));
    const DILocation *At = Access.Location.get();
    const DISubprogram *Whole = Function.getSubprogram();
    Json.attribute("file",
                   At      ? fileOf(*At->getScope())
                   : Whole ? fileOf(*Whole)
                           : Table.indexOf(sourceOf(*Function.getParent())));
    Json.attribute("line", At ? At->getLine() : Whole ? Whole->getLine() : 0);
  }

  json::OStream Json;
  Strings Table;
  MapVector<const DIFile *, unsigned> Files;
};

} // namespace

std::string describe(const Unit &Unit, const Module &Module) {
  std::string Text;
  raw_string_ostream Stream(Text);
  Writer(Stream).unit(Unit, Module);
  return Text;
}

} // namespace bayzzer
