#include "library.h"

#include "../ir.h"

#include "llvm/ADT/StringMap.h"

using namespace llvm;

namespace bayzzer {
namespace {

using Model = LibraryModel;

StringMap<Model> knownFunctions() {
  StringMap<Model> Known;
  const auto Add = [&](Model Model, std::initializer_list<StringRef> Names) {
    for (const StringRef Name : Names)
      Known[Name] = Model;
  };
  Add({Model::Ignore},
      {"malloc", "calloc", "aligned_alloc", "memalign", "posix_memalign",
       "free", "printf", "fprintf", "puts", "fputs", "fwrite", "write", "fopen",
       "fopen64", "fclose", "open", "open64"});
  Add({Model::Search}, {"strchr", "strrchr", "strstr", "strcasestr", "strpbrk",
                        "strtok", "strtok_r", "memchr", "memrchr", "memmem"});
  Add({Model::Duplicate}, {"strdup", "strndup"});
  Add({Model::Reallocate}, {"realloc", "reallocarray"});
  Add({Model::Copy, 0, 2},
      {"memcpy", "memmove", "mempcpy", "memset", "strncpy", "stpncpy"});
  Add({Model::Copy, 0, 1}, {"snprintf", "vsnprintf"});
  Add({Model::Copy, 0}, {"strcpy", "stpcpy", "strcat", "strncat", "strlcpy",
                         "strlcat", "sprintf", "vsprintf"});
  Add({Model::Copy, 1, 2}, {"bcopy"});
  Add({Model::Scan, 2}, {"sscanf"});
  Add({Model::ReturnInput}, {"getc", "fgetc", "getchar", "__uflow", "ftell",
                             "ftello", "_ZNSi3getEv"});
  Add({Model::MapInput}, {"mmap", "mmap64"});
  Add({Model::ReadInput, 1, 2}, {"read", "pread", "pread64", "recv", "recvfrom",
                                 "gzread", "_ZNSi4readEPcl"});
  Add({Model::ReadInput, 0}, {"fread", "gets"});
  Add({Model::ReadInput, 0, 1}, {"fgets"});
  Add({Model::ReadLine, 0}, {"getline", "getdelim", "__getdelim"});
  Add({Model::ScanInput, 1}, {"scanf"});
  Add({Model::ScanInput, 2}, {"fscanf"});
  return Known;
}

} // namespace

LibraryModel modelOf(StringRef Function) {
  static const StringMap<Model> Known = knownFunctions();
  // Intrinsics carry their types after the name; glibc has versioned names.
  if (Function.consume_front("llvm."))
    Function = Function.split('.').first;
  if (!Function.consume_front("__isoc99_"))
    Function.consume_front("__isoc23_");
  Function.consume_back("_unlocked");
  if (const auto Found = Known.find(Function); Found != Known.end())
    return Found->second;

  for (const char *Prefix : {"_Znw", "_Zna", "_Zdl", "_Zda", "__cxa_"})
    if (hasPrefix(Function, Prefix))
      return {Model::Ignore};
  if (hasPrefix(Function, "_ZNSt7__cxx1112basic_string") ||
      hasPrefix(Function, "_ZNSt3__112basic_string"))
    return {Model::ChangeText, 0};
  return {Model::Compute};
}

} // namespace bayzzer
