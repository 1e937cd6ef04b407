// Parses the input, converts its scalars, and writes it out again.
#include <cstdint>
#include <sstream>
#include <yaml-cpp/yaml.h>

namespace {

// Aliases can make cycles.
constexpr int mostNodes = 200;

void convert(const YAML::Node &node, int &budget) {
  if (--budget < 0)
    return;
  if (node.IsScalar()) {
    node.as<bool>(false);
    if (node.Tag() == "tag:yaml.org,2002:binary")
      YAML::Emitter().Write(node.as<YAML::Binary>(YAML::Binary()));
    return;
  }
  for (const auto &entry : node)
    convert(node.IsMap() ? entry.second : YAML::Node(entry), budget);
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  std::istringstream input(std::string(data, data + size));
  try {
    int budget = mostNodes;
    const YAML::Node document = YAML::Load(input);
    convert(document, budget);
    YAML::Emitter output;
    output.SetOutputCharset(size % 2 ? YAML::EscapeNonAscii
                                     : YAML::EmitNonAscii);
    output << document;
  } catch (const YAML::Exception &) {
    // Most mutants are not YAML.
  }
  return 0;
}
