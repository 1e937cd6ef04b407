#include "memory.h"

#include <set>
#include <tuple>

using namespace llvm;

namespace bayzzer {
namespace {

// Longer spans count as unbounded, which bounds the search for overlaps.
constexpr uint64_t LongestSpan = 4096;
// How many copies in a row a pointer inside a struct is followed through.
constexpr int CopyRounds = 3;

auto spaceOf(const Span &Span) {
  return std::make_tuple(Span.Start.Region, Span.HoldsPointer);
}

// Unbounded spans come first, and count as one.
auto keyOf(const Span &Span) {
  const bool Bounded = Span.Size != Unbounded;
  return std::make_tuple(spaceOf(Span), Bounded,
                         Bounded ? Span.Start.Offset : 0, Span.Size);
}

bool endsAfter(const Span &Span, int64_t Offset) {
  return Span.Size == Unbounded ||
         Span.Start.Offset + int64_t(Span.Size) > Offset;
}

bool overlap(const Span &Left, const Span &Right) {
  return endsAfter(Left, Right.Start.Offset) &&
         endsAfter(Right, Left.Start.Offset);
}

// Removes and returns the leading elements that share the first one's key.
template <typename Element, typename Key>
ArrayRef<Element> takeGroup(ArrayRef<Element> &Rest, Key KeyOf) {
  const ArrayRef<Element> Group = Rest.take_while([&](const Element &Each) {
    return KeyOf(Each.Where) == KeyOf(Rest.front().Where);
  });
  Rest = Rest.drop_front(Group.size());
  return Group;
}

} // namespace

Place Memory::fresh() {
  const Place Start{unsigned(Regions.size())};
  Regions.push_back({Start, {}});
  return Start;
}

Place Memory::resolve(Place Where) {
  while (Regions[Where.Region].Parent.Region != Where.Region) {
    Place &Parent = Regions[Where.Region].Parent;
    Parent = Regions[Parent.Region].Parent + Parent.Offset; // halves the path
    Where = Parent + Where.Offset;
  }
  return Where;
}

Place Memory::pointee(Place Holder) {
  Holder = resolve(Holder);
  if (!Regions[Holder.Region].Pointees.count(Holder.Offset)) {
    const Place Target = fresh();
    Regions[Holder.Region].Pointees.emplace(Holder.Offset, Target);
  }
  return Regions[Holder.Region].Pointees.at(Holder.Offset);
}

// Pointers into the middle of an object wait until all plain copies are merged.
// Otherwise two copies of one pointer could land at different offsets.
void Memory::alias(Place Left, Place Right) {
  if (Left.Offset == Right.Offset)
    merge(Left, Right);
  else
    Interior.push_back({Left, Right});
}

void Memory::assign(Place Cursor, Place Value) {
  alias(Cursor, Value);
  if (Value.Offset != 0)
    Assignments.push_back({Cursor, Value});
}

void Memory::merge(Place First, Place Second) {
  std::vector<Pair> Pending{{First, Second}};
  while (!Pending.empty()) {
    Place Kept = resolve(Pending.back().Left);
    Place Gone = resolve(Pending.back().Right);
    Pending.pop_back();
    if (Kept.Region == Gone.Region)
      continue;
    if (Regions[Kept.Region].Pointees.size() <
        Regions[Gone.Region].Pointees.size())
      std::swap(Kept, Gone);
    const int64_t Shift = Kept.Offset - Gone.Offset;
    Regions[Gone.Region].Parent = {Kept.Region, Shift};
    for (const auto &[Offset, Target] :
         std::exchange(Regions[Gone.Region].Pointees, {})) {
      const auto [Entry, IsNew] =
          Regions[Kept.Region].Pointees.emplace(Offset + Shift, Target);
      if (!IsNew)
        Pending.push_back({Entry->second, Target});
    }
  }
}

void Memory::copyPointers(Place From, Place To, uint64_t Size) {
  Copies.push_back({From, To, std::min(Size, LongestSpan)});
}

void Memory::sharePointees(Place From, Place To, uint64_t Size) {
  From = resolve(From);
  const auto &Pointees = Regions[From.Region].Pointees;
  const std::vector<std::pair<int64_t, Place>> Copied(
      Pointees.lower_bound(From.Offset),
      Pointees.lower_bound(From.Offset + int64_t(Size)));
  for (const auto &[Offset, Target] : Copied)
    merge(pointee(To + (Offset - From.Offset)), Target);
}

void Memory::mergeDeferred() {
  for (int Round = 0; Round < CopyRounds; ++Round)
    for (const Pair &Copy : Copies)
      sharePointees(Copy.Left, Copy.Right, Copy.Size);

  for (const Pair &Each : Interior)
    merge(Each.Left, Each.Right);

  // p = p + 1: whatever goes through p may be anywhere further on.
  for (const Pair &Each : Assignments) {
    const Place Cursor = resolve(Each.Left);
    if (Cursor.Offset == resolve(Place{Each.Right.Region}).Offset)
      Cursors.push_back(Cursor);
  }
  // One pointer to two fields of one region: the fields share their values.
  std::set<std::tuple<unsigned, int64_t, int64_t>> Seen;
  for (const Pair &Each : Interior) {
    const Place Left = resolve(Each.Left), Right = resolve(Each.Right);
    if (Left.Offset == Right.Offset ||
        !Seen.emplace(Left.Region, Left.Offset, Right.Offset).second)
      continue;
    const Variable Shared = Out.addVariable("memory");
    for (const Place Field : {Left, Right}) {
      read({Field, 1}, Shared);
      write(Shared, {Field, 1});
    }
  }
}

void Memory::write(Variable Value, Span Where) {
  if (Value != NoVariable)
    Writes.push_back({Where, Value});
}

void Memory::read(Span Where, Variable Value) {
  if (Value != NoVariable)
    Reads.push_back({Where, Value});
}

void Memory::normalise(std::vector<Transfer> &Transfers) {
  std::set<std::pair<unsigned, int64_t>> Moving;
  for (const Place Cursor : Cursors)
    Moving.emplace(Cursor.Region, Cursor.Offset);
  for (auto &[Where, Value] : Transfers) {
    Where.Start = resolve(Where.Start);
    if (Where.Size > LongestSpan ||
        Moving.count({Where.Start.Region, Where.Start.Offset}))
      Where.Size = Unbounded;
  }
  llvm::sort(Transfers, [](const Transfer &Left, const Transfer &Right) {
    return std::make_tuple(keyOf(Left.Where), Left.Where.Start.Offset) <
           std::make_tuple(keyOf(Right.Where), Right.Where.Start.Offset);
  });
}

// Within one region. Transfers with the same span meet in one variable, so the
// edges grow with their sum and not their product.
void Memory::connect(ArrayRef<Transfer> Writes, ArrayRef<Transfer> Reads) {
  std::vector<Transfer> Cells;
  while (!Writes.empty()) {
    const ArrayRef<Transfer> Group = takeGroup(Writes, keyOf);
    Cells.push_back(Group.front());
    if (Group.size() == 1)
      continue;
    Cells.back().Value = Out.addVariable("memory");
    for (const Transfer &Write : Group)
      Out.addFlow(Write.Value, Cells.back().Value);
  }
  while (!Reads.empty()) {
    const ArrayRef<Transfer> Group = takeGroup(Reads, keyOf);
    std::vector<Variable> Seen;
    for (const Transfer &Cell : Cells)
      if (overlap(Cell.Where, Group.front().Where))
        Seen.push_back(Cell.Value);
    if (Seen.size() > 1 && Group.size() > 1) {
      const Variable Joined = Out.addVariable("memory");
      for (const Variable Each : std::exchange(Seen, {Joined}))
        Out.addFlow(Each, Joined);
    }
    for (const Variable Each : Seen)
      for (const Transfer &Read : Group)
        Out.addFlow(Each, Read.Value);
  }
}

void Memory::connect() {
  mergeDeferred();
  normalise(Writes);
  normalise(Reads);
  ArrayRef<Transfer> OtherWrites = Writes, OtherReads = Reads;
  while (!OtherWrites.empty() && !OtherReads.empty()) {
    const auto Written = spaceOf(OtherWrites.front().Where);
    const auto Read = spaceOf(OtherReads.front().Where);
    if (Written < Read)
      (void)takeGroup(OtherWrites, spaceOf);
    else if (Read < Written)
      (void)takeGroup(OtherReads, spaceOf);
    else
      connect(takeGroup(OtherWrites, spaceOf), takeGroup(OtherReads, spaceOf));
  }
}

} // namespace bayzzer
