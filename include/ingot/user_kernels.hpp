// Operations of your own, given as C++ text. They run on every device, and fuse as the built-in
// ones do. The text is compiled on first evaluation, where a mistake is a CompileError that quotes
// its line.
//
// Each piece of text is an expression, or statements that `return`. In it `T` is the type that the
// kernel computes in, and the math functions of <cmath> are there. 16-bit floats compute as float.
// On a GPU, text that negates an 8- or 16-bit integer is less optimised, so that it wraps right.
#pragma once

#include <array>
#include <concepts>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ingot/array.hpp"
#include "ingot/reductions.hpp"

namespace ingot {

struct KernelOptions {
  /// `T`, which operands convert to. By default it is their common dtype.
  std::optional<Dtype> dtype = {};
  /// The result's dtype, by default `T`.
  std::optional<Dtype> result = {};
};

/// A function of up to 8 operands, which broadcast:
/// `const ElementwiseKernel lerp("lerp", {"a", "b", "t"}, "a + t * (b - a)"); lerp(x, y, 0.5)`.
class ElementwiseKernel {
 public:
  /// `"x"` is a `T`. `{"steps", int32}` has that dtype instead, and no say in `T`.
  struct Parameter {
    Parameter(const char* identifier) : name(identifier) {}
    Parameter(std::string identifier, std::optional<Dtype> own_dtype = {})
        : name(std::move(identifier)), dtype(own_dtype) {}

    std::string name;
    std::optional<Dtype> dtype;
  };

  /// `name` is an identifier, which errors and generated kernels show.
  ElementwiseKernel(std::string name, std::vector<Parameter> parameters, std::string text,
                    KernelOptions options = {});

  /// Records the function of arrays and numbers, one for each parameter.
  template <std::convertible_to<Array>... Operands>
  Array operator()(const Operands&... operands) const {
    const std::array<Array, sizeof...(Operands)> list{Array(operands)...};
    return apply(list);
  }
  /// The same, for a number of operands that is known only at run time.
  Array apply(std::span<const Array> operands) const;

 private:
  std::string name_;
  std::vector<Parameter> parameters_;
  std::string text_;
  KernelOptions options_;
};

/// Elements are merged in an order of Ingot's choosing, which is the same on every run.
struct ReductionText {
  /// The members of the struct `State`, of at most 24 bytes: "T low, high;". By default it is `T`.
  std::string state = {};
  /// The state of no elements.
  std::string identity = {};
  /// The state of the one element `x`.
  std::string map = "x";
  /// The state of the states `a` and `b` together. It must be associative and commutative.
  std::string merge = {};
  /// The result for the state `a`.
  std::string finish = "a";
};

/// A reduction that is called as sum is: `const ReductionKernel norm("norm", {.identity = "0",
/// .map = "x * x", .merge = "a + b", .finish = "sqrt(a)"}); norm(x, 1)`.
class ReductionKernel {
 public:
  /// `name` is an identifier, which errors and generated kernels show.
  ReductionKernel(std::string name, ReductionText text, KernelOptions options = {});

  /// Records the reduction. Over nothing it gives the identity, finished. A dtype among the
  /// `options` is both `T` and the result's, unless the kernel's own options name those.
  Array operator()(const Array& a, const Axes& axes = _, ReduceOptions options = {}) const;

 private:
  std::string name_;
  ReductionText text_;
  KernelOptions options_;
};

}  // namespace ingot
