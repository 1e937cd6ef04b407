#include "job.h"

#include "../layout.h"
#include "values.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace bayzzer {
namespace {

Expected<std::unique_ptr<MemoryBuffer>> readFile(const std::string &Path) {
  auto Buffer = MemoryBuffer::getFile(Path);
  if (!Buffer)
    return createFileError(Path, Buffer.getError());
  return std::move(*Buffer);
}

void discard(Module &Module, const json::Array &Names) {
  for (const json::Value &Name : Names)
    if (Function *Copy = Module.getFunction(*Name.getAsString())) {
      // An alias must not outlive the body that it names.
      for (GlobalAlias &Alias : make_early_inc_range(Module.aliases()))
        if (Alias.getAliasee()->stripPointerCasts() == Copy) {
          Alias.replaceAllUsesWith(Alias.getAliasee());
          Alias.eraseFromParent();
        }
      Copy->deleteBody();
      Copy->setComdat(nullptr);
    }
}

void markSites(Module &Unit, const json::Array &Pairs) {
  DenseMap<uint64_t, StringRef> Names;
  for (const json::Value &Pair : Pairs)
    Names[*Pair.getAsArray()->front().getAsInteger()] =
        *Pair.getAsArray()->back().getAsString();
  const unsigned Tag = Unit.getMDKindID(BAYZZER_ACCESS_METADATA);
  for (Function &Function : Unit)
    for (Instruction &I : instructions(Function))
      if (const MDNode *Node = I.getMetadata(Tag)) {
        const StringRef Name = Names.lookup(
            mdconst::extract<ConstantInt>(Node->getOperand(0))->getZExtValue());
        if (!Name.empty())
          markSite(I, Name);
      }
}

} // namespace

Expected<std::vector<std::string>> listUnits(StringRef Folder) {
  std::vector<std::string> Stems;
  std::error_code Failure;
  for (sys::fs::directory_iterator Entry(Folder, Failure), End;
       Entry != End && !Failure; Entry.increment(Failure))
    if (sys::path::extension(Entry->path()) == ".bc")
      Stems.push_back(StringRef(Entry->path()).drop_back(3).str());
  if (Failure)
    return createFileError(Folder, Failure);
  llvm::sort(Stems);
  return Stems;
}

Expected<std::unique_ptr<Module>> loadUnit(const std::string &Stem,
                                           LLVMContext &Context) {
  auto Bitcode = readFile(Stem + ".bc");
  if (!Bitcode)
    return Bitcode.takeError();
  auto Module = parseBitcodeFile(**Bitcode, Context);
  if (!Module)
    return Module.takeError();
  auto Text = readFile(Stem + ".json");
  if (!Text)
    return Text.takeError();
  auto Notes = json::parse((*Text)->getBuffer());
  if (!Notes)
    return Notes.takeError();

  const json::Object &Role = *Notes->getAsObject();
  discard(**Module, *Role.getArray("discarded"));
  markSites(**Module, *Role.getArray("sites"));
  if (*Role.getBoolean("opened"))
    for (Function &Function : **Module)
      if (!Function.isDeclaration() && Function.hasExternalLinkage())
        markLookedUp(Function);
  return Module;
}

} // namespace bayzzer
