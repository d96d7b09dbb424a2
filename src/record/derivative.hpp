// How a function tells the open tapes about its derivative. Compositions of primitives need say
// nothing. While no gradient is being taken, each of these costs one branch.
//
//   return record::differentiable(
//       "exp", {x}, Keeps::results, [&] { return exp(x); },
//       [](Backward& pass) { pass.give(0, pass.gradient() * pass.result()); });
#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "graph/observer.hpp"
#include "ingot/array.hpp"
#include "record/gradient_tape.hpp"

namespace ingot::record {

using graph::Keeps;

/// Whether any thread is taking a gradient.
inline bool is_taping() { return graph::is_observed(); }

/// Whether `a` depends on the argument of a function that is being differentiated. In a rule, that
/// means that a higher derivative is being taken.
bool is_differentiated(const Array& a);

/// An input of a function with a rule, which may be an optional one.
class Input {
 public:
  Input(const Array& a) : array_(&a) {}
  Input(const std::optional<Array>& a) : array_(a ? &*a : nullptr) {}

  const Array* get() const { return array_; }

 private:
  const Array* array_;
};

bool is_any_differentiated(std::span<const Input> inputs);

/// What a rule works with. It gets the gradients of the results, and gives those of the inputs.
/// The gradient of a complex number is that of its real part plus i times that of the other, as in
/// PyTorch. A rule is ordinary code, which higher derivatives differentiate in turn.
class Backward {
 public:
  struct Part {
    Shape shape;
    /// A gradient in the same order needs no transposing.
    Shape strides;
    Dtype dtype;
    Device device;
    /// If it was kept.
    std::optional<Array> value = {};
    bool is_wanted = false;
    std::optional<Array> gradient = {};
  };

  /// It has the result's shape and dtype, and is zeros if nothing read that.
  Array gradient(int result = 0) const;
  bool has_gradient(int result) const { return results[result].gradient.has_value(); }

  // These two must have been kept.
  const Array& input(int index) const;
  const Array& result(int index = 0) const;
  /// Nothing if it was left out, or not kept.
  std::optional<Array> optional_input(int index) const;
  const Shape& input_shape(int index) const { return inputs[index]->shape; }

  bool wants(int input) const { return inputs[input] && inputs[input]->is_wanted; }
  /// The input may broadcast to `gradient`, which is then summed. It is converted to the input's
  /// dtype, and ignored if it is not wanted. An input that is given none gets zeros.
  void give(int input, const Array& gradient);

  std::vector<std::optional<Part>> inputs;
  std::vector<Part> results;
};

/// While it lives, this thread records the body of a function whose derivative a rule gives. The
/// tapes keep nothing for the steps of that body, and an array that it leaks has no derivative.
class CustomDerivative {
 public:
  CustomDerivative(std::string_view name, std::span<const Input> inputs, Keeps keeps);
  CustomDerivative(CustomDerivative&&) = delete;
  ~CustomDerivative();

  /// Whether these depend on a differentiated array that is not among the inputs.
  bool has_hidden_inputs(std::span<const Array> results) const;

  /// Gives the arrays to use in place of the results. The rule outlives the call, and must hold no
  /// arrays but constant ones.
  std::vector<Array> finish(std::vector<Array> results, Rule rule);
  Array finish(Array result, Rule rule) {
    return finish(std::vector{std::move(result)}, std::move(rule)).front();
  }

 private:
  struct OnTape {
    std::shared_ptr<GradientTape> tape;
    TapedFunction function;
    Slot first;
  };

  void leave_body();

  Keeps keeps_;
  std::vector<OnTape> tapes_;
};

/// `forward()`, which gives an Array or a vector of them, with `rule` as its derivative.
template <class Forward, class Function>
auto differentiable(std::string_view name, std::initializer_list<Input> inputs, Keeps keeps,
                    const Forward& forward, const Function& rule) {
  if (!is_taping()) [[likely]]
    return forward();
  return CustomDerivative(name, inputs, keeps).finish(forward(), rule);
}

/// `careful()`, with the derivative of `plain()`: a simpler form of the same function of `inputs`.
template <class Plain, class Careful>
Array differentiated_as(std::initializer_list<Input> inputs, const Plain& plain,
                        const Careful& careful) {
  if (!is_taping() || !is_any_differentiated(inputs)) [[likely]]
    return careful();
  const Array simple = plain();
  return differentiable("", {simple}, Keeps::nothing, careful,
                        [](Backward& pass) { pass.give(0, pass.gradient()); });
}

/// `result`, which was made from `source` in a way that has no derivative and is called `name`.
Array without_derivative(std::string_view name, Array result, const Array& source);

/// `term`, which is a multiple of `factor`, but 0 wherever that is. So a branch that was not taken
/// passes back nothing, even if its slope is infinite or NaN. Its derivative is that of `term`.
Array unless_zero(const Array& factor, const Array& term);

/// `value`, for such a term to be made from. Higher derivatives then pass it no NaN either.
Array beside_factor(const Array& factor, const Array& value);

/// The value of `a`, on which nothing depends for the open tapes.
Array detached(const Array& a);

// These need the graph's Lock.

/// Whether an open tape knows the node, whose value must then not change in place.
bool is_on_tape(const graph::Node& node);
bool is_differentiated(const graph::Node& node);
bool is_differentiated(const detail::Handle& handle);
/// The original of a stand-in that no open tape needs, else the node itself.
graph::NodeRef without_stand_in(const graph::NodeRef& node);
/// Says that `node` has come to depend on `source`, by something that is called `name`.
void note_opaque(std::string_view name, const graph::Node& node, const graph::Node& source);

}  // namespace ingot::record
