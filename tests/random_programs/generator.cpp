#include "random_programs/generator.hpp"

#include <algorithm>
#include <numeric>

namespace ingot::random_programs {
namespace {

using eager::require;

/// Each handle left at the end costs a result, and often a kernel.
constexpr size_t most_live = 5;

/// On either side of the widths of vectors, warps, tiles and blocks.
int64_t random_extent(Generator& g) {
  const int64_t kind = g.between(0, 99);
  if (kind < 28) return g.one_of<int64_t>({1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 12});
  if (kind < 68) return g.one_of<int64_t>({16, 17, 31, 32, 33, 34, 40, 48, 63, 64, 65, 66, 96});
  if (kind < 88) return g.one_of<int64_t>({127, 128, 130, 255, 256, 257, 272, 300, 512, 515});
  return g.one_of<int64_t>({1024, 1025, 1040, 2048, 2051, 4100, 8192, 9001, 16400});
}

/// Each move as often as its weight. A program that leaves many out combines the rest more often.
std::vector<Move> chosen_moves(Generator& g, bool is_about_reductions) {
  std::vector<Move> moves;
  const auto add_family = [&](const std::vector<Move>& family, int scale, int percent) {
    for (const Move& move : family) {
      if (g.chance(percent)) moves.insert(moves.end(), move.weight * scale, move);
    }
  };
  add_family(view_moves(), 1, 70);
  add_family(copy_moves(), 1, 60);
  add_family(elementwise_moves(), 1, 70);
  add_family(reduction_moves(), is_about_reductions ? 4 : 1, 100);
  add_family(rounding_moves(), is_about_reductions ? 4 : 1, 100);
  add_family(function_moves(), 1, 100);
  add_family(editing_moves(), 1, 70);
  add_family(order_moves(), 1, 70);
  add_family(product_moves(), 1, 80);
  add_family(write_moves(), 1, is_about_reductions ? 30 : 80);
  add_family(host_moves(), 1, is_about_reductions ? 15 : 60);
  add_family(aimed_moves(), 1, 100);
  // In most programs every read must succeed.
  if (g.chance(25) && !g.is_for_slopes()) add_family(error_moves(), 3, 80);
  return moves;
}

}  // namespace

Program generate(uint64_t seed, Purpose purpose) { return Generator(seed, purpose).run(); }

Generator::Generator(uint64_t seed, Purpose purpose) : purpose_(purpose), random_(seed) {
  // Only the largest have rows long enough to be split across blocks under every threshold.
  const int64_t size_class = between(0, 99);
  const int64_t least = size_class < 12 || is_for_slopes() ? 1 : size_class < 93 ? 1024 : 60'000;
  const int64_t most = is_for_slopes() ? 300 : size_class < 93 ? 20'000 : 140'000;
  do {
    extents_.resize(one_of({1, 2, 2, 2, 2, 2, 3, 3, 3, 4}));
    for (int64_t& extent : extents_) extent = random_extent(*this);
    if (chance(20)) extents_.back() = extents_.front();
  } while (eager::product(extents_) < least || eager::product(extents_) > most);
  most_elements_ = 2 * most;

  const std::vector<Type> all(std::begin(eager::all_types), std::end(eager::all_types));
  types_.assign(3, chance(30) ? one_of({eager::f32, eager::i32}) : one_of(all));
  types_.push_back(one_of(all));
  if (is_for_slopes()) types_ = {eager::f64, eager::f64, chance(30) ? eager::c128 : eager::f64};
}

Type Generator::allowed(Type type) const {
  return is_for_slopes() && type.is_inexact() ? promote(type, eager::f64) : type;
}

Program Generator::run() {
  const bool is_large = eager::product(extents_) > 20'000;
  const bool is_about_reductions = chance(is_large ? 80 : 35);
  const std::vector<Move> moves = chosen_moves(*this, is_about_reductions);
  new_input(extents_, type());
  // The time goes on compiling, about a kernel for every two moves, so few programs are long.
  int64_t left = is_about_reductions ? between(1, 3) : between(2, 6);
  if (chance(10) || is_for_slopes()) left *= 2;
  for (int tries = 0; left > 0 && tries < 100; ++tries) {
    const size_t length = program_.size();
    attempt(one_of(moves).make);
    if (program_.size() > length) --left;
  }
  finish();
  return program_;
}

/// Makes the move, or nothing at all if the model refuses one of its steps.
void Generator::attempt(void (*move)(Generator&)) {
  const size_t length = program_.size();
  const size_t known = live_.size();
  const std::set<int> used = used_;
  try {
    move(*this);
  } catch (const eager::Refused&) {
    // A move writes only in its last step, so there are just definitions to undo.
    for (; live_.size() > known; live_.pop_back()) model_.arrays.erase(live_.back().id);
    program_.erase(program_.begin() + length, program_.end());
    used_ = used;
    return;
  }
  const std::optional<Variable> result = program_.back().defines;
  for (const Variable& made : std::vector(live_.begin() + known, live_.end())) {
    if (result && made.id == result->id) continue;
    use(made);
    if (chance(85)) forget(made);
  }
  for (const Variable& old : std::vector(live_.begin(), live_.end() - 1)) {
    if (used_.contains(old.id) && chance(live_.size() > most_live ? 60 : 12)) forget(old);
  }
}

/// Keeps the variables whose values nothing has shown yet, and reads them.
void Generator::finish() {
  for (const Variable& variable : std::vector(live_)) {
    if (live_.size() > 1 && chance(used_.contains(variable.id) ? 70 : 3)) forget(variable);
  }
  std::vector<Variable> results = live_;
  for (const auto& [result, check] : last_checks_) {
    if (chance(85)) results.push_back(result);
  }
  if (chance(85)) evaluate_together(*this, results);
  for (const auto& [result, check] : last_checks_) add(check);
  for (const int64_t index : permutation(static_cast<int>(live_.size()))) {
    read_all(*this, live_[index]);
  }
}

void Generator::forget(const Variable& variable) {
  add(drop(variable));
  std::erase_if(live_, [&](const Variable& other) { return other.id == variable.id; });
}

// ---- Chance. The standard distributions differ between libraries, so none is used.

int64_t Generator::between(int64_t low, int64_t high) {
  require(low <= high, "nothing to choose from");
  return low + static_cast<int64_t>(random_() % static_cast<uint64_t>(high - low + 1));
}

Integers Generator::permutation(int count) {
  Integers order(count);
  std::iota(order.begin(), order.end(), 0);
  for (int last = count - 1; last > 0; --last) std::swap(order[last], order[between(0, last)]);
  return order;
}

Type Generator::type() { return one_of(types_); }

double Generator::number_for(Type type) {
  if (type == eager::boolean) return one_of({0, 1});
  if (type.is_inexact() && chance(30)) return one_of({0.5, -0.25, 0.1});
  return one_of({0, 1, 1, 2, 3, 7, type.kind == eager::Kind::unsigned_integer ? 5 : -2});
}

Range Generator::range_of(int64_t count, int64_t extent) {
  if (count == 0) return {};
  int64_t step = chance(70) ? 1 : one_of({2, 2, 3, 5, -1, -1, -2, -3});
  if ((count - 1) * std::abs(step) >= extent) step /= std::abs(step);
  const int64_t span = (count - 1) * std::abs(step);
  const int64_t room = extent - 1 - span;
  const int64_t low = one_of({int64_t{0}, room, std::min<int64_t>(room, 1), between(0, room)});
  return {step > 0 ? low : low + span, count, step};
}

Range Generator::range_in(int64_t extent) {
  if (extent == 0 || chance(35)) return {0, extent};
  if (chance(1)) return {};
  const int64_t count = one_of({extent - 1, extent - 2, extent - 2, extent - 4, extent - 16,
                                extent / 2, (extent + 1) / 2, extent / 3, between(1, extent)});
  return range_of(std::max<int64_t>(count, 1), extent);
}

Integers Generator::random_shape() {
  Integers shape;
  for (const int64_t axis : permutation(static_cast<int>(extents_.size()))) {
    if (chance(90)) shape.push_back(extents_[axis]);
  }
  return chance(50) ? extents_ : shape;
}

// ---- Operands

Variable Generator::use(const Variable& variable) {
  used_.insert(variable.id);
  return variable;
}

Variable Generator::any_variable() { return chance(55) ? live_.back() : one_of(live_); }

Variable Generator::writable() {
  Variable target = any_variable();
  require(!model_[target].is_read_only, "read-only");
  return target;
}

/// A view of `a` that broadcasts to `shape`, if its axes are long enough in some order.
std::optional<Variable> Generator::fitted(const Variable& a, const Integers& shape) {
  if (a.shape.size() > shape.size()) return std::nullopt;
  Integers order = permutation(a.rank());
  if (chance(50)) std::sort(order.begin(), order.end());
  std::vector<Range> ranges;
  bool is_whole = true;
  for (int axis = 0; axis < a.rank(); ++axis) {
    const int64_t extent = a.shape[order[axis]];
    const int64_t wanted = shape.end()[axis - a.rank()];
    if (extent < wanted && extent != 1) return std::nullopt;
    ranges.push_back(
        range_of(extent == 1 || chance(7) ? std::min<int64_t>(extent, 1) : wanted, extent));
    is_whole &= ranges.back().count == extent && ranges.back().step == 1;
  }
  use(a);
  const Variable turned =
      std::is_sorted(order.begin(), order.end()) ? a : transposed(*this, a, order);
  return is_whole ? turned : slice_of(*this, turned, ranges);
}

Variable Generator::partner(const Variable& a, const Integers& shape) {
  std::vector<Variable> relatives;
  std::copy_if(live_.begin(), live_.end(), std::back_inserter(relatives),
               [&](const Variable& other) { return model_[other].memory == model_[a].memory; });
  for (int tries = 0; tries < 3; ++tries) {
    const auto view = fitted(one_of(chance(30) ? relatives : live_), shape);
    // An array with itself tends to give a constant, which hides what came before.
    if (view && (view->id != a.id || chance(10))) return *view;
  }
  Integers smaller(shape.begin() + (chance(80) ? 0 : between(0, std::ssize(shape))), shape.end());
  for (int64_t& extent : smaller) extent = chance(20) ? 1 : extent;
  return new_input(smaller, chance(75) ? a.type : type());
}

Variable Generator::shaped(const Variable& beside, const Integers& shape) {
  Variable a = partner(beside, shape);
  if (a.shape == shape) return a;
  if (chance(60)) return new_input(shape, beside.type);
  return define(fmt::format("broadcast_to({}, {})", a.name(), braced(shape)),
                [=](auto& v) { return broadcast_to(v[a], shape); });
}

Variable Generator::indices(const Variable& beside, const Integers& shape, int64_t extent) {
  require(extent > 0, "nothing to index");
  if (chance(35)) {
    const Variable source =
        converted(*this, shaped(beside, shape), one_of({eager::i32, eager::i64}));
    return combined(*this, Binary::remainder, source, static_cast<double>(extent));
  }
  const Type index_type = one_of({eager::i64, eager::i64, eager::i32, eager::i16, eager::u8});
  const int64_t low = index_type != eager::u8 && chance(50) ? -extent : 0;
  return add_input(shape, index_type, low, extent - low);
}

Variable Generator::mask(const Variable& beside, const Integers& shape) {
  if (chance(30)) return new_input(shape, eager::boolean);
  const Variable a = shaped(beside, shape);
  const Binary operation = comparison(*this);
  return combined(*this, operation, a, number_for(a.type));
}

Variable Generator::new_input(const Integers& shape, Type type) {
  if (type == eager::boolean) return add_input(shape, type, 0, one_of({2, 2, 50}));
  // Few values make ties, and many make each position tell.
  const int64_t count = one_of({7, 41, 201, 201, type.is_integer() ? 1'000'003 : 1001});
  return add_input(shape, type, chance(25) ? 1 : -count / 2, count);
}

Variable Generator::new_input() {
  const Integers shape = random_shape();
  return new_input(shape, type());
}

Variable Generator::add_input(const Integers& shape, Type type, int64_t low, int64_t count) {
  require(eager::product(shape) <= most_elements_, "too large");
  Variable variable{next_id_++, allowed(type), shape};
  add(input(variable, low, count));
  live_.push_back(variable);
  return variable;
}

// ---- Steps

Variable Generator::define(const std::string& expression,
                           std::function<Tensor(ModelState&)> on_model,
                           std::function<Array(LibraryState&)> on_library) {
  Tensor result = on_model(model_);
  require(result.size() <= most_elements_, "too large");
  require(allowed(result.type) == result.type, "too narrow");
  Variable variable{next_id_++, result.type, result.shape};
  model_.arrays.emplace(variable.id, std::move(result));
  program_.push_back(definition(variable, expression, std::move(on_model), std::move(on_library)));
  live_.push_back(variable);
  return variable;
}

void Generator::add(Step step) {
  step.on_model(model_);
  program_.push_back(std::move(step));
}

void Generator::check_at_end(const Variable& result, Step check) {
  last_checks_.emplace_back(result, std::move(check));
}

void Generator::mark_written(const Variable& target) {
  const auto& memory = model_[target].memory;
  for (const Variable& variable : live_) {
    if (model_[variable].memory != memory) continue;
    // The oldest handle shows the most.
    used_.erase(variable.id);
    break;
  }
}

}  // namespace ingot::random_programs
