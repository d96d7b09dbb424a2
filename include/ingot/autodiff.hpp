// Derivatives of programs as they are written, with their loops, branches and writes.
// A function takes an Array, or a vector or a map of them, which may nest. Its argument is a copy,
// so it may write to that. The gradient of a complex number is that of its real part plus i times
// that of its imaginary part, as in PyTorch. All of these nest, for higher derivatives.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "ingot/array.hpp"
#include "ingot/trees.hpp"

namespace ingot {

namespace detail {

using LeafFunction = std::function<Leaves(const Leaves&)>;
using LeafRule =
    std::function<Leaves(const Leaves& gradients, const Leaves& inputs, const Leaves& results)>;

std::pair<Array, Leaves> value_and_gradients(const std::function<Array(const Leaves&)>& f,
                                             const Leaves& x);
std::pair<Leaves, LeafFunction> values_and_pullback(const LeafFunction& f, const Leaves& x);
std::pair<Leaves, Leaves> values_and_tangents(const LeafFunction& f, const Leaves& x,
                                              const Leaves& tangents);
Leaves without_gradients(const Leaves& x);
Leaves with_rule(const LeafFunction& f, const Leaves& x, LeafRule rule, bool reads_results);

/// While it lives, what this thread records is computed again by the backward pass.
class Checkpoint {
 public:
  Checkpoint();
  Checkpoint(Checkpoint&&) = delete;
  ~Checkpoint();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

std::int64_t steps_in_a_checkpoint(std::int64_t steps);

/// `f` over leaves. It notes the form of its result in `form`.
template <class X, class Y>
auto over_leaves(auto& f, const X& x, Y& form) {
  return [&](const Leaves& leaves) {
    X argument = with_leaves(x, leaves);
    const Y y = f(argument);
    form = form_of(y);
    return leaves_of(y);
  };
}

template <class F, class X>
using ResultTree = TreeOf<std::invoke_result_t<F&, TreeOf<X>&>>;

}  // namespace detail

template <class X>
struct ValueAndGradient {
  Array value;
  /// It has the form, the shapes and the dtypes of the argument.
  X gradient;
};

/// Makes a function that gives the value of `f` and its gradient with respect to the first
/// argument. Any other arguments are passed on as they are. `f` gives one real float.
auto value_and_grad(auto f) {
  return [f = std::move(f)]<class X, class... Rest>(const X& x, Rest&&... rest) {
    const detail::TreeOf<X>& tree = x;
    const auto call = [&](const detail::Leaves& leaves) -> Array {
      auto argument = detail::with_leaves(tree, leaves);
      return f(argument, std::forward<Rest>(rest)...);
    };
    const auto [value, gradients] = detail::value_and_gradients(call, detail::leaves_of(tree));
    return ValueAndGradient<detail::TreeOf<X>>{value, detail::with_leaves(tree, gradients)};
  };
}

/// The same without the value.
auto grad(auto f) {
  return [both = value_and_grad(std::move(f))]<class... Rest>(const auto& x, Rest&&... rest) {
    return both(x, std::forward<Rest>(rest)...).gradient;
  };
}

template <class X, class Y>
struct ValueAndPullback {
  Y value;
  /// From a gradient of the value to that of the argument. It may be called many times, and keeps
  /// the arrays that it needs.
  std::function<X(const Y&)> pullback;
};

/// The vector-Jacobian product, or reverse mode, for an `f` that gives any arrays.
template <class F, class X>
ValueAndPullback<detail::TreeOf<X>, detail::ResultTree<F, X>> vjp(F f, const X& x) {
  using Y = detail::ResultTree<F, X>;
  const detail::TreeOf<X>& tree = x;
  Y form;
  auto both =
      detail::values_and_pullback(detail::over_leaves(f, tree, form), detail::leaves_of(tree));
  return {detail::with_leaves(form, both.first),
          [from = form, to = detail::form_of(tree), pull = std::move(both.second)](const Y& dy) {
            return detail::with_leaves(to, pull(detail::leaves_like("vjp", from, dy)));
          }};
}

template <class Y>
struct ValueAndTangent {
  Y value;
  Y tangent;
};

/// The Jacobian-vector product: how fast `f(x)` changes as `x` moves along `tangent`. It is the
/// transpose of vjp(), and needs as much memory.
template <class F, class X>
ValueAndTangent<detail::ResultTree<F, X>> jvp(F f, const X& x, const detail::TreeOf<X>& tangent) {
  const detail::TreeOf<X>& tree = x;
  detail::ResultTree<F, X> form;
  const auto [values, tangents] =
      detail::values_and_tangents(detail::over_leaves(f, tree, form), detail::leaves_of(tree),
                                  detail::leaves_like("jvp", tree, tangent));
  return {detail::with_leaves(form, values), detail::with_leaves(form, tangents)};
}

/// A copy of `x` that counts as a constant.
template <class X>
detail::TreeOf<X> stop_gradient(const X& x) {
  const detail::TreeOf<X>& tree = x;
  return detail::with_leaves(tree, detail::without_gradients(detail::leaves_of(tree)));
}

/// Makes a function that does what `f` does, but keeps only the arrays that it reads from outside.
/// The backward pass computes the rest again, from the operations that it recorded. So `f` is
/// called once, and may take, capture, write and return anything.
auto checkpoint(auto f) {
  return [f = std::move(f)]<class... Arguments>(Arguments&&... arguments) -> decltype(auto) {
    const detail::Checkpoint scope;
    return f(std::forward<Arguments>(arguments)...);
  };
}

/// Calls `step(0)` to `step(steps - 1)`, in checkpoints of about `sqrt(steps)` calls. A gradient
/// then needs the memory of about twice that many steps.
void checkpoint(std::int64_t steps, std::invocable<std::int64_t> auto step) {
  const std::int64_t length = detail::steps_in_a_checkpoint(steps);
  for (std::int64_t index = 0; index < steps;) {
    const detail::Checkpoint scope;
    for (std::int64_t left = length; left > 0 && index < steps; --left) step(index++);
  }
}

/// Makes a function that gives `f(x)`, with a derivative of your own. `backward(gradient, x)` or
/// `backward(gradient, x, y)` takes the gradient of the result `y`, and gives that of `x`. It is
/// copied and called later, so it should capture by value. `f` may use anything, such as a user
/// kernel, but must get all differentiated arrays through `x`.
template <class F, class Backward>
auto custom_vjp(F f, Backward backward) {
  return [f = std::move(f), backward = std::move(backward)]<class Given>(const Given& x) {
    using X = detail::TreeOf<Given>;
    using Y = detail::ResultTree<const F, X>;
    constexpr bool reads_result = !std::invocable<const Backward&, const Y&, const X&>;
    const X& tree = x;
    const auto form = std::make_shared<Y>();
    const auto rule = [backward, form, from = detail::form_of(tree)](
                          const auto& gradients, const auto& inputs,
                          [[maybe_unused]] const auto& results) {
      const auto call = [&](const auto&... result) -> X {
        return backward(detail::with_leaves(*form, gradients), detail::with_leaves(from, inputs),
                        detail::with_leaves(*form, result)...);
      };
      if constexpr (reads_result) {
        return detail::leaves_like("custom_vjp", from, call(results));
      } else {
        return detail::leaves_like("custom_vjp", from, call());
      }
    };
    const detail::Leaves results = detail::with_rule(detail::over_leaves(f, tree, *form),
                                                     detail::leaves_of(tree), rule, reads_result);
    return detail::with_leaves(*form, results);
  };
}

}  // namespace ingot
