#include "job.h"

#include "../layout.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"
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

void findSites(JobUnit &Unit, const json::Array &Pairs) {
  DenseMap<uint64_t, StringRef> Names;
  for (const json::Value &Pair : Pairs)
    Names[*Pair.getAsArray()->front().getAsInteger()] =
        *Pair.getAsArray()->back().getAsString();
  const unsigned Tag = Unit.Module->getMDKindID(BAYZZER_ACCESS_METADATA);
  for (const Function &Function : *Unit.Module)
    for (const Instruction &I : instructions(Function))
      if (const MDNode *Node = I.getMetadata(Tag)) {
        const StringRef Name = Names.lookup(
            mdconst::extract<ConstantInt>(Node->getOperand(0))->getZExtValue());
        if (!Name.empty())
          Unit.Sites[&I] = Name.str();
      }
}

void addParts(const Value *Address, std::vector<const Value *> &Parts) {
  while (true) {
    Address = Address->stripPointerCasts();
    const auto *Step = dyn_cast<GEPOperator>(Address);
    if (!Step)
      break;
    Parts.insert(Parts.end(), Step->idx_begin(), Step->idx_end());
    Address = Step->getPointerOperand();
  }
  Parts.push_back(Address);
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

Expected<JobUnit> loadUnit(const std::string &Stem, LLVMContext &Context) {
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

  JobUnit Unit;
  Unit.Module = std::move(*Module);
  discard(*Unit.Module, *Notes->getAsObject()->getArray("discarded"));
  findSites(Unit, *Notes->getAsObject()->getArray("sites"));
  return Unit;
}

std::vector<const Value *> operandsOfSite(const Instruction &Site) {
  std::vector<const Value *> Parts;
  if (const auto *Fill = dyn_cast<MemSetInst>(&Site)) {
    addParts(Fill->getRawDest(), Parts);
    addParts(Fill->getLength(), Parts);
  } else if (const auto *Call = dyn_cast<CallBase>(&Site)) {
    for (const Value *Argument : Call->args())
      addParts(Argument, Parts);
  } else {
    addParts(Site.getOperand(isa<StoreInst>(Site) ? 1 : 0), Parts);
  }

  std::vector<const Value *> Varying;
  copy_if(Parts, std::back_inserter(Varying), [](const Value *Part) {
    return !isa<Constant, AllocaInst, MetadataAsValue>(Part);
  });
  if (!Varying.empty())
    return Varying;
  // A fixed address is still a site, so its object stands in.
  const auto Object = find_if(
      Parts, [](const Value *Part) { return Part->getType()->isPointerTy(); });
  return {Object == Parts.end() ? &Site : *Object};
}

} // namespace bayzzer
