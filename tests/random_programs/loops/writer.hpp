// Writes a random script of loops. A move writes one algorithm, and the writer adds what users put
// around any loop: evaluations, reads, branches, outer loops and exceptions.
#pragma once

#include "random_programs/generator.hpp"
#include "random_programs/loops/statements.hpp"

namespace ingot::random_programs::loops {

/// The same script for the same seed.
Block generate_script(uint64_t seed, Purpose purpose = Purpose::bits);

class Writer;

struct LoopMove {
  const char* name;
  int weight;
  /// Whether it adds elements up, so that its floats must be small whole numbers.
  bool has_sums;
  void (*write)(Writer&);
};

std::vector<LoopMove> recurrence_moves();
std::vector<LoopMove> slice_moves();
std::vector<LoopMove> stencil_moves();
std::vector<LoopMove> join_moves();
std::vector<LoopMove> mask_moves();

class Writer {
 public:
  /// Another `size_seed` gives much the same code on other extents, which may reuse its plans.
  Writer(const LoopMove& move, uint64_t seed, uint64_t size_seed, Purpose purpose);

  /// The move's code, and reads of all that it has changed.
  Statement finish();

  /// For every choice but of sizes.
  Generator g;
  Type type;

  // ---- Sizes

  int64_t extent(int64_t low, int64_t high) { return sizes_.between(low, high); }
  /// Seldom few, since short runs are not cut.
  int64_t turns(int64_t most);
  /// With about `elements` or fewer, unless the extents must be too large for that.
  Integers shape(int rank, int64_t elements, int64_t least_extent = 1);
  int axis(int rank) { return static_cast<int>(g.between(0, rank - 1)); }

  // ---- Values

  /// It may be pending, or a view with gaps or turned axes.
  Term constant(const Integers& shape);
  /// The same, for the loop to change without changing its shape. It is read at the end.
  Term state(const Integers& shape);
  /// A state whose shape changes.
  Term changing_state(const Integers& shape);
  /// A name for `value`. In a loop it may have been declared outside, to be read at the end.
  Term let(const Term& value);
  Count let_count(const Term& value);
  /// An elementwise function of all the terms, which stays bounded when it is iterated.
  Term formula(const std::vector<Term>& terms);
  /// A sum or a product, in the writer's type and bounded.
  Term bounded(const Term& value);
  /// From 0 to `count - 1`, with no short period.
  Count irregular(const Count& turn, const Count& count);
  /// Periodic, irregular, or true for a stretch of the turns.
  Count sometimes(const Count& turn, int64_t turns);

  // ---- Statements

  void add(Statement statement) { block_.push_back(std::move(statement)); }
  void assign(const Term& place, const Term& value) { add(writing(place, Write::assign, value)); }
  /// An assignment or a compound assignment.
  void store(const Term& place, const Term& value);
  /// Rebinds the name, or writes to its array.
  void renew(const Term& name, const Term& value);
  Block block_of(const std::function<void()>& write);
  void plain_loop(const Count& turns, const std::function<void(const Count&)>& write_body);
  /// With some of the extras.
  void loop(int64_t turns, const std::function<void(const Count&)>& write_body);

 private:
  struct Carried {
    Term name;
    Integers shape;
  };

  /// A loop while it is given its extras.
  struct Loop {
    Count turn;
    int64_t turns;
    Block body;
    /// What cuts it short, if anything.
    std::string exception = {};
  };

  std::string new_name(const char* prefix) { return prefix + std::to_string(++names_); }
  Term declare(const Term& value);
  Term element_of(const Carried& carried);
  void insert_anywhere(Loop& loop, Statement statement);

  // In extras.cpp.
  void add_extras(Loop& loop);
  void add_branch(Loop& loop);
  void add_inner_loop(Loop& loop);
  void add_probe(Loop& loop);
  void add_list(Loop& loop);
  void add_lasting_view(Loop& loop);
  void add_evaluation(Loop& loop);
  void add_shape_error(Loop& loop);
  void add_data_error(Loop& loop);
  void add_memory_limit(Loop& loop);

  LoopMove move_;
  Generator sizes_;
  /// Whether floats may have fractions.
  bool rounds_ = false;
  int names_ = 0;
  Block block_;
  /// Declarations to go before everything, and reads to go after.
  Block prologue_;
  Block epilogue_;
  std::vector<Carried> carried_;
  std::vector<Term> results_;
  /// The counters of the loops being written.
  std::vector<Count> counters_;
};

}  // namespace ingot::random_programs::loops
