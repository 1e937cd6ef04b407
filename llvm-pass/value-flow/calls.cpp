#include "calls.h"

using namespace llvm;

namespace bayzzer {

void Calls::addFunction(Interface Function) {
  Definitions[Function.Name].push_back(std::move(Function));
}

void Calls::addAlias(std::string Name, std::string Target) {
  Aliases.emplace(std::move(Name), std::move(Target));
}

void Calls::addAddressTaken(std::string Name) {
  AddressTaken.insert(std::move(Name));
}

void Calls::addCall(Interface Call, std::string Origin) {
  Made.emplace_back(std::move(Call), std::move(Origin));
}

const Calls::Functions *Calls::definitionsOf(const std::string &Name) const {
  const auto Alias = Aliases.find(Name);
  const auto Found =
      Definitions.find(Alias == Aliases.end() ? Name : Alias->second);
  return Found == Definitions.end() ? nullptr : &Found->second;
}

void Calls::pass(const Operand &From, const Operand &To) {
  Out.addFlow(From.Value, To.Value);
  if (From.Target && To.Target)
    Heap.alias(*From.Target, *To.Target);
}

void Calls::link(const Interface &Call, const Interface &Callee) {
  for (size_t Index = 0; Index < Call.Arguments.size(); ++Index)
    pass(Call.Arguments[Index], Index < Callee.Arguments.size()
                                    ? Callee.Arguments[Index]
                                    : Operand{Callee.Variadic, {}});
  Out.addFlow(Call.Variadic, Callee.Variadic);
  pass(Callee.Result, Call.Result);
}

// One stand-in for each signature, between its indirect calls and its
// address-taken functions: their sum in edges, not their product.
std::map<std::string, Interface> Calls::makeHubs() {
  const auto Like = [&](const Operand &Model) {
    return Operand{Out.addVariable("indirect-call"),
                   Model.Target ? std::optional(Heap.fresh()) : std::nullopt};
  };
  std::set<std::string> Called;
  for (const auto &[Call, Origin] : Made)
    if (Call.Name.empty())
      Called.insert(Call.Signature);

  std::map<std::string, Interface> Hubs;
  for (const std::string &Name : AddressTaken) {
    const Functions *Callees = definitionsOf(Name);
    if (!Callees || !Called.count(Callees->front().Signature))
      continue;
    const auto [Entry, IsNew] = Hubs.try_emplace(Callees->front().Signature);
    Interface &Hub = Entry->second;
    if (IsNew) {
      for (const Operand &Parameter : Callees->front().Arguments)
        Hub.Arguments.push_back(Like(Parameter));
      Hub.Result = Like(Callees->front().Result);
      Hub.Variadic = Like({}).Value;
    }
    for (const Interface &Callee : *Callees)
      link(Hub, Callee);
  }
  return Hubs;
}

void Calls::applyModel(const Interface &Call, const std::string &Origin) {
  using Model = LibraryModel;
  const Model Known = modelOf(Call.Name);
  if (Known.Effect == Model::Ignore)
    return;
  const auto Argument = [&](int Index) {
    return Index >= 0 && size_t(Index) < Call.Arguments.size()
               ? Call.Arguments[Index]
               : Operand{};
  };
  if (Known.Effect == Model::Reallocate)
    return pass(Argument(0), Call.Result);

  // What the call computes, from its arguments or from outside.
  const Variable Data = Out.addVariable(Origin);
  if (Known.givesInput())
    Out.addSource(Data);
  const uint64_t Length = Argument(Known.Length).Number;
  for (int Index = 0; Index < int(Call.Arguments.size()); ++Index) {
    const std::optional<Place> Buffer = Argument(Index).Target;
    if (Known.reads(Index))
      Out.addFlow(Argument(Index).Value, Data);
    if (Buffer && Known.reads(Index))
      Heap.read({*Buffer, Length}, Data);
    if (Buffer && Known.writes(Index))
      Heap.write(
          Data,
          {Known.writesIndirectly() ? Heap.pointee(*Buffer) : *Buffer, Length});
  }

  const std::optional<Place> Result = Call.Result.Target;
  if (Known.decidesResult(Result.has_value()))
    Out.addFlow(Data, Call.Result.Value);
  if (Result && Known.writesResultBuffer())
    Heap.write(Data, {*Result});
  if (Result && (Known.Effect == Model::Search || Known.Effect == Model::Copy))
    pass(Argument(0), Call.Result);

  // A copy of fixed length is mostly a struct's, with pointers inside.
  const std::optional<Place> From = Argument(1 - Known.Buffer).Target;
  const std::optional<Place> To = Argument(Known.Buffer).Target;
  if (Known.Effect == Model::Copy && From && To && Length != Unbounded)
    Heap.copyPointers(*From, *To, Length);
}

void Calls::markInput(Place Buffer) {
  const Variable Bytes = Out.addVariable("input");
  Out.addSource(Bytes);
  Heap.write(Bytes, {Buffer});
}

void Calls::markEntryPoints() {
  if (const Functions *Harnesses = definitionsOf("LLVMFuzzerTestOneInput"))
    for (const Interface &Harness : *Harnesses)
      if (Harness.Arguments.size() == 2 && Harness.Arguments[0].Target) {
        markInput(*Harness.Arguments[0].Target);
        Out.addSource(Harness.Arguments[1].Value);
      }
}

void Calls::connect() {
  const std::map<std::string, Interface> Hubs = makeHubs();
  for (const auto &[Call, Origin] : Made) {
    if (Call.Name.empty()) {
      if (const auto Hub = Hubs.find(Call.Signature); Hub != Hubs.end())
        link(Call, Hub->second);
    } else if (const Functions *Callees = definitionsOf(Call.Name)) {
      for (const Interface &Callee : *Callees)
        link(Call, Callee);
    } else {
      applyModel(Call, Origin);
    }
  }
  markEntryPoints();
}

} // namespace bayzzer
