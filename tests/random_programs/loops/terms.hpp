// Array expressions that run on both the model and the library, and print as C++.
#pragma once

#include <deque>
#include <set>

#include "random_programs/loops/counts.hpp"
#include "random_programs/probe.hpp"
#include "random_programs/twins.hpp"

namespace ingot::random_programs::loops {

/// What a script has read on the host, or an exception that it has caught.
struct Sight {
  std::string code;
  Counters counters;
  /// The dtype and shape, or the exception's name.
  std::string kind;
  Numbers numbers;
};

/// A running script's variables, as Tensors or as Arrays.
template <class A>
struct Frame {
  Counters counters;
  std::map<std::string, A> arrays;
  std::map<std::string, std::vector<A>> lists;
  /// The arrays in scope, oldest first.
  std::vector<std::string> declared;
  /// As in C++, they live until the statement ends. Which handles live decides what is stored.
  std::deque<A> temporaries;
  std::vector<Sight> seen;
  /// For the library. The outputs are all that the script reads.
  Probe* probe = nullptr;

  int64_t statements_run = 0;
  /// The statements that ran out of memory in the library, and so must in the model.
  std::set<int64_t> starved;

  /// For the model: the memories with an error in their data, and whether this statement met one.
  std::set<std::shared_ptr<eager::Memory>> spoilt;
  bool has_met_error = false;
};

struct Entry;
struct Term;

Term subscript(const Term& a, const std::vector<Entry>& entries);

struct Term {
  std::string code;
  std::function<Tensor&(Frame<Tensor>&)> on_model;
  std::function<Array&(Frame<Array>&)> on_library;
  bool is_name = false;

  Tensor& in(Frame<Tensor>& frame) const { return on_model(frame); }
  Array& in(Frame<Array>& frame) const { return on_library(frame); }

  template <class... Entries>
  Term operator()(const Entries&... entries) const {
    return subscript(*this, std::vector<Entry>{Entry(entries)...});
  }
};

/// One of up to three entries of a subscript. An array comes last, and after no integer.
struct Entry {
  std::optional<Count> index;
  std::optional<Term> array;
  std::optional<Count> start;
  std::optional<Count> stop;
  int64_t step = 1;

  /// The whole axis.
  Entry() = default;
  Entry(int64_t at) : index(at) {}
  Entry(const Count& at) : index(at) {}
  Entry(const Term& chosen) : array(chosen) {}
};

Entry part(const std::optional<Count>& start, const std::optional<Count>& stop, int64_t step = 1);
inline Entry from(const Count& start) { return part(start, std::nullopt); }
inline Entry up_to(const Count& stop) { return part(std::nullopt, stop); }

Term along(const Term& a, int axis, const Entry& entry);

Term named(const std::string& name);
/// Integers from `low` up, `count` different ones, in no order.
Term noise_of(const Integers& shape, Type type, int seed, int64_t low, int64_t count);
Term empty_array();

Term binary(Binary operation, const Term& a, const Term& b);
Term binary(Binary operation, const Term& a, double b);
Term binary(Binary operation, const Term& a, const Count& b);
Term operator+(const Term& a, const auto& b) { return binary(Binary::add, a, b); }
Term operator-(const Term& a, const auto& b) { return binary(Binary::subtract, a, b); }
Term operator*(const Term& a, const auto& b) { return binary(Binary::multiply, a, b); }
Term operator<(const Term& a, const auto& b) { return binary(Binary::less, a, b); }
/// Of floats too. The divisor is positive, so a zero comes out positive.
Term operator%(const Term& a, double divisor);
Term unary(Unary operation, const Term& a);
Term chosen(const Term& condition, const Term& a, const Term& b);
Term cast(const Term& a, Type type);

Term copied(const Term& a);
Term turned(const Term& a);
Term flipped(const Term& a, int axis);
Term rolled(const Term& a, const Count& shift, int axis);
Term concatenated(const std::vector<Term>& parts, int axis);
Term stacked(const std::vector<Term>& parts, int axis);

/// Over every axis if none is given.
Term folded(Reduction reduction, const Term& a, std::optional<int> axis = {});
/// The mean in sixteenths, as an int32, which hides how it was rounded. It is 0 for no elements.
Term coarse_mean(const Term& a);
Term scanned(const Term& a, int axis);
/// Of vectors and matrices. A zero may have either sign.
Term product_of(const Term& a, const Term& b, bool is_dot);
Term outer_of(const Term& a, const Term& b);

// These two may have an error in their data.
Term quotient(const Term& a, const Term& b);
Term taken(const Term& a, const Term& indices);

}  // namespace ingot::random_programs::loops
