#include "graph/program.hpp"

#include <cstring>
#include <string_view>

namespace ingot::graph {

uint64_t Program::hash() const {
  const auto hash_bytes = [](const auto& items) {
    const auto bytes = std::as_bytes(std::span(items));
    return std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  };
  return hash_bytes(instructions) * 31 + hash_bytes(words);
}

bool Program::operator==(const Program& other) const {
  return size() == other.size() && words == other.words &&
         (instructions.empty() || std::memcmp(instructions.data(), other.instructions.data(),
                                              instructions.size() * sizeof(Instruction)) == 0);
}

}  // namespace ingot::graph
