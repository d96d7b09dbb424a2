#include "graph/routine.hpp"

namespace ingot::graph {

void pack(const Invocation& invocation, Parameters& parameters) {
  parameters.push_back(3 + std::ssize(invocation.parameters) +
                       std::ssize(invocation.result_starts));
  parameters.push_back(reinterpret_cast<intptr_t>(invocation.routine));
  parameters.push_back(std::ssize(invocation.parameters));
  for (const int64_t word : invocation.parameters) parameters.push_back(word);
  for (const int64_t word : invocation.result_starts) parameters.push_back(word);
  for (const int64_t word : invocation.numbers) parameters.push_back(word);
}

Invocation unpack_invocation(Words words) {
  return {reinterpret_cast<const Routine*>(words[1]), words.subspan(3, words[2]),
          words.first(words[0]).subspan(3 + words[2])};
}

}  // namespace ingot::graph
