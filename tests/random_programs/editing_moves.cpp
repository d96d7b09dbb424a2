// Moves that add, remove and replace elements, stack arrays, and go through bits and bytes.
#include "random_programs/eager/functions.hpp"
#include "random_programs/generator.hpp"

namespace ingot::random_programs {
namespace {

using fmt::format;

/// Places in any of the forms that the library takes. The model takes them as a vector.
struct ChosenPlaces {
  std::variant<Integers, Range, Variable> form;

  static ChosenPlaces random(Generator& g, const Variable& beside, int64_t extent) {
    const int64_t count = g.one_of({g.between(1, 4), g.between(1, 40), extent / 2 + 1});
    if (g.chance(35)) return {g.indices(beside, {count}, extent)};
    if (g.chance(45)) return {g.range_in(extent)};
    Integers list(std::min<int64_t>(count, 12));
    for (int64_t& place : list) place = g.between(-extent, extent - 1);
    return {list};
  }

  std::string code() const {
    if (const auto* list = std::get_if<Integers>(&form)) return braced(*list);
    const Range* range = std::get_if<Range>(&form);
    return range != nullptr ? spelled(*range) : std::get<Variable>(form).name();
  }

  Tensor operator()(const ModelState& v) const {
    if (const auto* variable = std::get_if<Variable>(&form)) return v[*variable];
    Numbers numbers;
    if (const auto* range = std::get_if<Range>(&form)) {
      for (int64_t at = 0; at < range->count; ++at) {
        numbers.push_back({static_cast<long double>(range->first + at * range->step)});
      }
    } else {
      for (const long double place : std::get<Integers>(form)) numbers.push_back({place});
    }
    return eager::make_tensor({std::ssize(numbers)}, eager::i64, numbers);
  }

  Places operator()(const LibraryState& v) const {
    if (const auto* list = std::get_if<Integers>(&form)) return *list;
    const Range* range = std::get_if<Range>(&form);
    return range != nullptr ? Places(slice_for(*range)) : Places(v[std::get<Variable>(form)]);
  }
};

void insert_layers(Generator& g) {
  const Variable a = g.variable();
  const int axis = g.axis_of(a);
  const ChosenPlaces places = ChosenPlaces::random(g, a, a.shape[axis]);
  Integers shape = a.shape;
  shape[axis] = places(g.model()).size();
  const Variable values = g.partner(a, shape);
  g.define(format("insert({}, {}, {}, {})", a.name(), places.code(), values.name(), axis),
           [=](auto& v) { return insert(v[a], places(v), v[values], axis); });
}

void delete_layers(Generator& g) {
  const Variable a = g.variable();
  const int axis = g.axis_of(a);
  const ChosenPlaces places = ChosenPlaces::random(g, a, a.shape[axis]);
  g.define(
      format("delete_({}, {}, {})", a.name(), places.code(), axis),
      [=](ModelState& v) { return without(v[a], places(v), axis); },
      [=](LibraryState& v) { return delete_(v[a], places(v), axis); });
}

void put_values(Generator& g) {
  const Variable target = g.writable();
  const ChosenPlaces places = ChosenPlaces::random(g, target, target.size());
  const Variable values = g.variable();
  g.perform(format("put({}, {}, {});", target.name(), places.code(), values.name()),
            [=](auto& v) { put(v[target], places(v), v[values]); });
  g.mark_written(target);
}

void stack_pair(Generator& g) {
  struct Stacking {
    std::string_view call;
    Array (*in_library)(const std::vector<Array>&);
    Integers part;
    int axis;
  };
  const Variable a = g.variable();
  const Variable b = g.shaped(a, a.shape);
  const bool is_flat = a.rank() < 2;
  const Integers row = is_flat ? Integers{1, a.size()} : a.shape;
  const Stacking stacking = g.one_of<Stacking>({
      {"hstack", hstack, is_flat ? Integers{a.size()} : a.shape, is_flat ? 0 : 1},
      {"vstack", vstack, row, 0},
      {"dstack", dstack, a.rank() < 3 ? Integers{row[0], row[1], 1} : a.shape, 2},
      {"column_stack", column_stack, is_flat ? Integers{a.size(), 1} : a.shape, 1},
  });
  const auto on_model = [=](ModelState& v) {
    return eager::concatenate({reshape(v[a], stacking.part), reshape(v[b], stacking.part)},
                              stacking.axis);
  };
  g.define(format("{}({{{}, {}}})", stacking.call, a.name(), b.name()), on_model,
           [=](LibraryState& v) {
             return stacking.in_library({v[a], v[b]});
           });
}

void append_flat(Generator& g) {
  const Variable a = g.variable();
  const Variable b = g.variable();
  const auto on_model = [=](ModelState& v) {
    return eager::concatenate({reshape(v[a], {a.size()}), reshape(v[b], {b.size()})}, 0);
  };
  g.define(format("append({}, {})", a.name(), b.name()), on_model,
           [=](LibraryState& v) { return append(v[a], v[b]); });
}

void split_off(Generator& g) {
  const Variable a = g.variable();
  const int axis = g.axis_of(a);
  const int64_t sections = g.between(2, 5);
  const int64_t part = g.between(0, sections - 1);
  std::vector<Range> ranges;
  for (const int64_t extent : a.shape) ranges.push_back({0, extent});
  Range& range = ranges[axis] = {};
  for (int64_t number = 0; number <= part; ++number) {
    range = {range.first + range.count, (a.shape[axis] + sections - 1 - number) / sections};
  }
  g.define(
      format("array_split({}, {}, {})[{}]", a.name(), sections, axis, part),
      [=](ModelState& v) { return sliced(v[a], ranges); },
      [=](LibraryState& v) { return array_split(v[a], sections, axis)[part]; });
}

void pack_or_unpack(Generator& g) {
  Variable a = g.variable();
  const int axis = g.axis_of(a);
  const bool packs = g.chance(50);
  const bool is_big = g.chance(50);
  const BitOrder order = is_big ? BitOrder::big : BitOrder::little;
  a = packs ? combined(g, Binary::less, a, g.number_for(a.type)) : converted(g, a, eager::u8);
  g.define(
      format("{}packbits({}, {}, BitOrder::{})", packs ? "" : "un", a.name(), axis,
             is_big ? "big" : "little"),
      [=](ModelState& v) {
        return packs ? packed(v[a], axis, is_big) : unpacked(v[a], axis, is_big);
      },
      [=](LibraryState& v) {
        return packs ? packbits(v[a], axis, order) : unpackbits(v[a], axis, order);
      });
}

void through_bytes(Generator& g) {
  eager::require(!g.is_for_slopes(), "what the host has read is a constant");
  const Variable a = g.variable();
  g.define(
      format("from_bytes(to_bytes({}), {}, {})", a.name(), braced(a.shape), a.type.name),
      [=](ModelState& v) { return v[a].copy(); },
      [=](LibraryState& v) { return from_bytes(to_bytes(v[a]), a.shape, dtype_for(a.type)); });
}

}  // namespace

std::vector<Move> editing_moves() {
  return {{4, insert_layers}, {4, delete_layers}, {4, put_values},     {3, stack_pair},
          {1, append_flat},   {1, split_off},     {3, pack_or_unpack}, {1, through_bytes}};
}

}  // namespace ingot::random_programs
