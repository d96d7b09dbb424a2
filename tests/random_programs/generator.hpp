// Builds a random program move by move, running it on the model to keep it valid.
#pragma once

#include <fmt/format.h>

#include <initializer_list>
#include <random>
#include <set>

#include "random_programs/program.hpp"

namespace ingot::random_programs {

enum class Purpose : uint8_t {
  bits,
  /// For finite differences: small arrays of double precision, more moves and fewer turns.
  slopes,
};

/// The same program for the same seed.
Program generate(uint64_t seed, Purpose purpose = Purpose::bits);

class Generator {
 public:
  explicit Generator(uint64_t seed, Purpose purpose = Purpose::bits);

  Program run();

  const ModelState& model() const { return model_; }
  bool is_for_slopes() const { return purpose_ == Purpose::slopes; }
  /// `type`, or a wider one if its rounding would hide slopes.
  Type allowed(Type type) const;

  // ---- Chance

  /// Both ends included.
  int64_t between(int64_t low, int64_t high);
  bool chance(int percent) { return between(0, 99) < percent; }
  template <class T>
  T one_of(const std::vector<T>& choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return one_of(std::vector<T>(choices));
  }
  Integers permutation(int count);
  int axis_of(const Variable& a) { return static_cast<int>(between(0, a.rank() - 1)); }
  Type type();
  /// A C++ number to go beside an array of `type`.
  double number_for(Type type);
  /// `count` elements of an axis of `extent`.
  Range range_of(int64_t count, int64_t extent);
  Range range_in(int64_t extent);

  // ---- Operands. Each may add steps, and throws eager::Refused if there is none.

  /// Most often a recent one.
  Variable any_variable();
  /// The same, for a step whose result depends on it.
  Variable variable() { return use(any_variable()); }
  Variable writable();
  /// An array that broadcasts to the shape of `a`, often from the memory of `a`.
  Variable partner(const Variable& a) { return partner(a, a.shape); }
  Variable partner(const Variable& a, const Integers& shape);
  /// An array of just that shape.
  Variable shaped(const Variable& beside, const Integers& shape);
  Variable indices(const Variable& beside, const Integers& shape, int64_t extent);
  Variable mask(const Variable& beside, const Integers& shape);
  Variable new_input(const Integers& shape, Type type);
  Variable new_input();

  // ---- Steps. Each takes one generic lambda, or a lambda for the model and one for the library.

  Variable define(const std::string& expression, const auto& both) {
    return define(expression, both, both);
  }
  Variable define(const std::string& expression, std::function<Tensor(ModelState&)> on_model,
                  std::function<Array(LibraryState&)> on_library);

  void perform(const std::string& statement, const auto& both) { add({statement, both, both}); }
  void add(Step step);

  /// A name that other moves never pick.
  Variable private_variable(Type type, const Integers& shape) { return {next_id_++, type, shape}; }
  /// Adds `check` after the last evaluation, which often includes `result`.
  void check_at_end(const Variable& result, Step check);

  /// Notes that the last step has a data error.
  void mark_last(Harm harm) { program_.back().harm = harm; }
  /// Notes a write to `target`, so that the end of the program looks at its memory.
  void mark_written(const Variable& target);

 private:
  Integers random_shape();
  std::optional<Variable> fitted(const Variable& a, const Integers& shape);
  Variable add_input(const Integers& shape, Type type, int64_t low, int64_t count);
  Variable use(const Variable& variable);
  void forget(const Variable& variable);
  void attempt(void (*move)(Generator&));
  void finish();

  Purpose purpose_;
  std::mt19937_64 random_;
  /// Programs keep to a few extents and types, so that their arrays fit each other.
  Integers extents_;
  std::vector<Type> types_;
  int64_t most_elements_ = 0;

  Program program_;
  std::vector<std::pair<Variable, Step>> last_checks_;
  ModelState model_;
  std::vector<Variable> live_;
  /// The variables whose present values some later step depends on.
  std::set<int> used_;
  int next_id_ = 1;
};

/// A few steps, of which the last definition is the result and the others are temporaries.
struct Move {
  int weight;
  void (*make)(Generator&);
};

std::vector<Move> view_moves();
std::vector<Move> copy_moves();
std::vector<Move> elementwise_moves();
std::vector<Move> function_moves();
std::vector<Move> reduction_moves();
std::vector<Move> rounding_moves();
std::vector<Move> editing_moves();
std::vector<Move> order_moves();
std::vector<Move> product_moves();
std::vector<Move> write_moves();
std::vector<Move> host_moves();
std::vector<Move> aimed_moves();
std::vector<Move> error_moves();

// ---- Steps that several moves share

Variable slice_of(Generator& g, const Variable& a, const std::vector<Range>& ranges);
Variable transposed(Generator& g, const Variable& a, const Integers& axes);
Variable reinterpreted(Generator& g, const Variable& a, Type type);
Variable drawn_like(Generator& g, const Variable& like);
Integers some_axes(Generator& g, const Variable& a);
Variable reduced(Generator& g, Reduction reduction, const Variable& a, const Integers& axes,
                 bool keepdims);
/// It ends a move, since no step may use its result.
void reduce_with_rounding(Generator& g, const Variable& a, const Integers& axes);
Variable applied(Generator& g, Unary operation, const Variable& a);
Variable converted(Generator& g, const Variable& a, Type type);
Variable combined(Generator& g, Binary operation, const Variable& a, const Variable& b);
Variable combined(Generator& g, Binary operation, const Variable& a, double value);
/// An operation that gives `type` from two operands of it.
Binary closed_operation(Generator& g, Type type);
Binary comparison(Generator& g);
void write_all_of(Generator& g, const Variable& target);
void add_at_indices_of(Generator& g, const Variable& target);
void evaluate_together(Generator& g, const std::vector<Variable>& variables);
void read_all(Generator& g, const Variable& a);

/// An advanced subscript of some array.
struct Subscript {
  Variable parent;
  std::vector<std::variant<Range, Variable>> entries;

  static Subscript random(Generator& g, const Variable& parent);
  std::string code() const;
  Tensor operator()(const ModelState& state) const;
  Array operator()(const LibraryState& state) const;
};

}  // namespace ingot::random_programs
