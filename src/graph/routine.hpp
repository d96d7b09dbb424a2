// The interface to work that does not fuse, which a Kind::call node computes. Each routine has a
// folder in src/routines/, and the layers before that know it only by this.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/target.hpp"
#include "graph/parameters.hpp"

namespace ingot::codegen {
struct Call;
struct Launchable;
}  // namespace ingot::codegen

namespace ingot::record {
class Backward;
}

namespace ingot::graph {

struct Program;
struct Wiring;

/// What a derivative reads of the forward pass.
enum class Keeps : uint8_t {
  nothing,
  inputs,
  other_inputs,  ///< The gradient of each input reads only the others, as in a product.
  results,
  everything,
};

/// How gradients pass back through a routine: see record/derivative.hpp. It has no default, so that
/// each routine says which it has.
struct Derivative {
  using Rule = void (*)(record::Backward& pass, Words parameters);

  constexpr Derivative(Keeps what, Rule how) : keeps(what), rule(how) {}

  Keeps keeps;
  Rule rule;
};

/// For a routine whose results are integers, or whose callers attach a derivative of their own.
inline constexpr Derivative no_derivative{Keeps::nothing, nullptr};

/// A routine reads inputs that are whole and stored. Work before and after it fuses as usual.
/// Each is a constant, known by its address. Its hooks are pure, and those with a default optional.
struct Routine {
  std::string_view name;
  /// The launches of one call, in order.
  std::vector<codegen::Launchable> (*launches)(const codegen::Call& call);
  Derivative derivative;
  /// The index of the input that the first result starts as. A sole result takes over that input's
  /// memory if nothing else needs it. Otherwise it starts as a copy. So that the call can be tried
  /// again, it must allocate all that it needs before it writes.
  std::optional<int> (*overwritten_input)(Words parameters) = nullptr;
  /// A pass that folds neighbouring instructions into the routine's calls.
  void (*fold)(Program& program, const Target& target) = nullptr;
  /// Whether that pass asks is_known_zero() of the scalars that `reader`, under FastMath, reads.
  bool (*looks_for_zeros)(const Wiring& reader) = nullptr;
  /// Whether a bad position in an input gives one in the result, rather than a made-up element.
  bool passes_bad_positions = false;

  /// The `code` of its nodes, by which loops are recognised. It is the same in every process.
  constexpr uint8_t code() const {
    uint8_t hash = 0;
    for (const char letter : name) hash = static_cast<uint8_t>(hash * 31 + letter);
    return hash;
  }
};

/// The words of a Kind::call.
struct Invocation {
  const Routine* routine;
  Words parameters = {};
  /// Several results lie side by side in the call's buffer. This has the byte where each starts.
  Words result_starts = {};
  /// Extents, strides and offsets that a plan may leave open. They are no attributes, so
  /// unpack_invocation() leaves them out.
  Words numbers = {};
};
void pack(const Invocation& invocation, Parameters& parameters);
Invocation unpack_invocation(Words words);

}  // namespace ingot::graph
