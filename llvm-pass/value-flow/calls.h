// Flows across calls. Units are read one at a time, so calls are collected and
// then connected when every function is known.
#ifndef BAYZZER_VALUE_FLOW_CALLS_H
#define BAYZZER_VALUE_FLOW_CALLS_H

#include "facts.h"
#include "library.h"
#include "memory.h"

#include <map>
#include <optional>
#include <set>

namespace bayzzer {

// An IR value, in terms that outlive its module.
struct Operand {
  Variable Value = NoVariable;
  std::optional<Place> Target; // if it holds a pointer
  uint64_t Number = Unbounded; // if it is a constant integer
};

// The arguments and result of a call, or the same as the function sees them.
struct Interface {
  std::string Name; // empty for an indirect call
  std::string Signature;
  std::vector<Operand> Arguments;
  Operand Result;
  Variable Variadic = NoVariable;
};

class Calls {
public:
  Calls(Facts &Out, Memory &Heap) : Out(Out), Heap(Heap) {}

  void addFunction(Interface Function);
  void addAlias(std::string Name, std::string Target);
  void addAddressTaken(std::string Name);
  void addCall(Interface Call, std::string Origin);

  void connect();

private:
  using Functions = std::vector<Interface>;

  const Functions *definitionsOf(const std::string &Name) const;
  std::map<std::string, Interface> makeHubs();
  void pass(const Operand &From, const Operand &To);
  void link(const Interface &Call, const Interface &Callee);
  void applyModel(const Interface &Call, const std::string &Origin);
  void markEntryPoints();
  void markInput(Place Buffer);

  Facts &Out;
  Memory &Heap;
  std::map<std::string, Functions> Definitions;
  std::map<std::string, std::string> Aliases;
  std::set<std::string> AddressTaken;
  std::vector<std::pair<Interface, std::string>> Made;
};

} // namespace bayzzer

#endif
