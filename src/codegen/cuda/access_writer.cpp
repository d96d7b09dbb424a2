#include "codegen/cuda/access_writer.hpp"

#include <algorithm>
#include <set>

namespace ingot::codegen {
namespace {

using schedule::IndexAlgebra;
using schedule::Variable;
using schedule::VariableId;

/// The variables that `index` depends on, each after those that it is derived from.
std::set<VariableId> variables_beneath(const IndexAlgebra& algebra, const Affine& index) {
  std::set<VariableId> found;
  std::vector<schedule::Term> unseen = index.terms;
  while (!unseen.empty()) {
    const VariableId id = unseen.back().variable;
    unseen.pop_back();
    if (found.insert(id).second)
      std::ranges::copy(algebra[id].operand.terms, std::back_inserter(unseen));
  }
  return found;
}

bool steps_by_multiples(const Affine& index, int width) {
  return std::ranges::all_of(
      index.terms, [&](const schedule::Term& term) { return term.coefficient % width == 0; });
}

}  // namespace

AccessWriter::AccessWriter(const Kernel& kernel, const Tile& tile, bool is_specialized,
                           Arguments& arguments, Code& code)
    : kernel_(kernel),
      tile_(tile),
      is_specialized_(is_specialized),
      arguments_(arguments),
      code_(code) {}

void AccessWriter::leave_scope() {
  scope_ = std::move(outer_scopes_.back());
  outer_scopes_.pop_back();
}

std::vector<std::vector<std::string>> AccessWriter::load(std::span<const ValueId> loads) {
  struct Need {
    Guard guard;
    Address address;
    std::string* text;
  };
  std::vector<std::vector<std::string>> texts(loads.size());
  std::vector<Need> needs;
  for (size_t number = 0; number < loads.size(); ++number) {
    const Value& value = kernel_.values[loads[number]];
    const std::vector<Lane> lanes = tile_.lanes(value.axes);
    texts[number].resize(lanes.size());
    for (size_t lane = 0; lane < lanes.size(); ++lane) {
      needs.push_back({tile_.guard(value.axes, lanes[lane]),
                       locate(value.slot, value.index, lanes[lane], loads[number]),
                       &texts[number][lane]});
    }
  }

  // The weakest guard of an element comes first, and then serves the stronger ones.
  std::ranges::stable_sort(needs, {}, &Need::guard);
  for (const Need& need : needs) {
    if (find_loaded(need.address, need.guard) == nullptr) {
      scope_.loaded.insert({need.address, {need.guard, ""}});
    }
  }
  for (const Run& run : gather_runs(scope_.loaded, is_specialized_)) {
    const size_t width = run.elements.size();
    const std::string name = fmt::format("{}{}", width > 1 ? "pack" : "element", names_++);
    const std::string function =
        width == 1 ? "load"
                   : fmt::format("load_{}<{}>", run.is_aligned ? "pack" : "unaligned", width);
    code_.line("const auto {} = {}({}{});", name, function, pointer(run.start),
               guard_arguments(run));
    for (size_t lane = 0; lane < width; ++lane) {
      run.elements[lane]->text = width > 1 ? fmt::format("{}[{}]", name, lane) : name;
    }
  }
  for (const Need& need : needs) *need.text = find_loaded(need.address, need.guard)->text;
  return texts;
}

void AccessWriter::prefetch(ValueId load) {
  const Value& value = kernel_.values[load];
  for (const Lane& lane : tile_.lanes(value.axes)) {
    const auto starts_run = [&](int axis) { return lane[axis] % tile_.tiling(axis).vector == 0; };
    if (!std::ranges::all_of(schedule::axes_of(value.axes), starts_run)) continue;
    const std::string guard = tile_.guard(value.axes, lane).text();
    code_.line("prefetch({}{}{});", pointer(locate(value.slot, value.index, lane, load)),
               guard.empty() ? "" : ", ", guard);
  }
}

std::vector<std::string> AccessWriter::index(ValueId id, int group) {
  const Value& value = kernel_.values[id];
  std::vector<std::string> texts;
  for (const Lane& lane : tile_.lanes(value.axes)) {
    int64_t fixed = fixed_part(value.index, lane);
    const Affine whole = expand(value.index, lane);
    const Affine rest = whole + -fixed;
    if (is_specialized_ && steps_by_multiples(whole, group))
      fixed -= (whole.constant % group).specialized() & (group - 1);
    texts.push_back(text(rest, id, true) + (fixed == 0 ? "" : fmt::format(" + {}", fixed)));
  }
  return texts;
}

void AccessWriter::store(const Store& store) {
  const int site = site_of(store);
  std::multimap<Address, Element> elements;
  std::vector<std::string> values;
  for (const Lane& lane : tile_.lanes(store.axes)) {
    const Address address = locate(store.operand, store.index, lane, site);
    const Guard guard = tile_.guard(store.axes, lane);
    if (store.is_plain()) {
      elements.insert({address, {guard, "", lane_value(store.value, lane)}});
      continue;
    }
    std::vector<std::string> conditions{guard.text()};
    if (store.condition != schedule::no_value)
      conditions.push_back(lane_value(store.condition, lane));
    std::erase(conditions, "");
    std::string function = store.combine == graph::Combine::maximum ? "atomic_maximum" : "store";
    if (store.adds()) function = fmt::format("atomic_add<{}>", shown_type(kernel_, store));
    code_.line("{}({}, {}{}{});", function, pointer(address), lane_value(store.value, lane),
               conditions.empty() ? "" : ", ", join(conditions, " && "));
  }
  for (const Run& run : gather_runs(elements, false)) {
    values.clear();
    for (const Element* element : run.elements) values.push_back(element->stored);
    if (values.size() == 1) {
      code_.line("store({}, {}{});", pointer(run.start), values.front(), guard_arguments(run));
    } else {
      code_.line("store_pack<{}>({}, {{{}}}{});", values.size(), pointer(run.start), join(values),
                 guard_arguments(run));
    }
  }
}

void AccessWriter::store_interleaved(const Record& record, int block_threads) {
  const Store& first = record.fields.front();
  const int vector = tile_.tiling(record.axis).vector;
  for (const Lane& start : tile_.lanes(first.axes)) {
    if (start[record.axis] % vector != 0) continue;
    std::vector<std::string> values;
    for (Lane lane = start; lane[record.axis] < start[record.axis] + vector; ++lane[record.axis]) {
      for (const Store& field : record.fields) values.push_back(lane_value(field.value, lane));
    }
    code_.line("store_interleaved<{}>({}, {{{}}});", block_threads,
               pointer(locate(first.operand, first.index, start, site_of(first))), join(values));
  }
}

Affine AccessWriter::expand(const Affine& index, const Lane& lane) {
  std::map<VariableId, Affine> expanded;
  const auto substitute = [&](const Affine& sum) {
    Affine result{sum.constant, {}};
    for (const auto& [id, coefficient] : sum.terms) result = result + expanded[id] * coefficient;
    return result;
  };
  for (const VariableId id : variables_beneath(kernel_.indices, index)) {
    const Variable& variable = kernel_.indices[id];
    expanded[id] =
        variable.is_derived()
            ? algebra_.derive(variable.kind, substitute(variable.operand), variable.bound)
            : expand_leaf(variable, lane);
  }
  return substitute(index);
}

Affine AccessWriter::expand_leaf(const Variable& variable, const Lane& lane) {
  const SymInt extent = variable.range.high + 1;
  if (variable.kind == Variable::Kind::datum) {
    const std::string name = lane_value(variable.source, lane);
    const auto number = static_cast<int>(std::ranges::find(data_, name) - data_.begin());
    if (number == std::ssize(data_)) data_.push_back(name);
    return algebra_.leaf(variable.kind, number, extent, 0);
  }
  const int axis = variable.source;
  const SymInt offset = tile_.offset(axis, lane[axis]);
  if (tile_.starts_at_zero(axis)) return {offset, {}};
  const int vector = tile_.tiling(axis).vector;
  return algebra_.leaf(variable.kind, axis, ceil_div(extent, vector), 0) * vector + offset;
}

/// Declares the derived variables that the expression needs.
std::string AccessWriter::text(const Affine& expanded, int site, bool may_differ) {
  for (const VariableId id : variables_beneath(algebra_, expanded)) {
    const Variable& variable = algebra_[id];
    if (!variable.is_derived() || scope_.variables.contains(id)) continue;
    const int variable_site = kernel_.value_count() + id;
    scope_.variables[id] = fmt::format("coordinate{}", names_++);
    code_.line("const Index {} = {};", scope_.variables[id],
               derived_text(arguments_, variable_site, variable,
                            defined_text(variable.operand, variable_site, true),
                            algebra_.range(variable.operand).high));
  }
  return defined_text(expanded, site, may_differ);
}

std::string AccessWriter::defined_text(const Affine& expanded, int site, bool may_differ) {
  std::vector<ScaledTerm> products;
  for (const auto& [id, coefficient] : expanded.terms) {
    const Variable& variable = algebra_[id];
    if (variable.kind != Variable::Kind::axis) {
      products.push_back(
          {variable.is_derived() ? scope_.variables.at(id) : data_[variable.source], coefficient});
    } else if (const int vector = tile_.tiling(variable.source).vector; coefficient % vector == 0) {
      products.push_back({fmt::format("i{}", variable.source), coefficient / vector});
    } else {
      products.push_back({fmt::format("i{} / {}", variable.source, vector), coefficient});
    }
  }
  return sum_text(arguments_, site, products, expanded.constant, may_differ);
}

std::string AccessWriter::lane_value(ValueId id, const Lane& lane) {
  const Value& value = kernel_.values[id];
  if (value.kind == Value::Kind::scalar) return arguments_.scalar(value.slot);
  std::string name = value_name(kernel_, id);
  for (const int axis : schedule::axes_of(value.axes)) {
    if (tile_.tiling(axis).lanes() > 1) name += fmt::format("[{}]", lane[axis]);
  }
  return name;
}

int64_t AccessWriter::fixed_part(const Affine& index, const Lane& lane) const {
  int64_t fixed = 0;
  for (const auto& [id, coefficient] : index.terms) {
    const Variable& variable = kernel_.indices[id];
    if (variable.kind == Variable::Kind::axis && arguments_.is_literal(coefficient)) {
      fixed +=
          coefficient.specialized() * tile_.fixed_offset(variable.source, lane[variable.source]);
    }
  }
  return fixed;
}

AccessWriter::Address AccessWriter::locate(int operand, const Affine& index, const Lane& lane,
                                           int site) {
  const int64_t fixed = fixed_part(index, lane);
  const Affine start = expand(index, lane) + -fixed;
  std::vector<Anchor>& anchors = scope_.anchors;
  for (size_t number = 0; number < anchors.size(); ++number) {
    const Anchor& anchor = anchors[number];
    if (anchor.operand != operand || anchor.index.terms != start.terms) continue;
    const SymInt distance = start.constant - anchor.index.constant;
    if (is_specialized_ ? arguments_.is_literal(distance) : distance == 0) {
      return {number, distance.specialized() + fixed};
    }
  }
  const std::string sum = text(start, site, !covers_operand(kernel_, operand, index));
  const char* role = kernel_.operands[operand].is_written ? "to" : "from";
  anchors.push_back({operand, start, fmt::format("{}{}", role, names_++)});
  code_.line("auto* {} = {} + ({});", anchors.back().name, arguments_.buffer(operand), sum);
  return {anchors.size() - 1, fixed};
}

const AccessWriter::Element* AccessWriter::find_loaded(Address address, const Guard& guard) const {
  for (auto [entry, end] = scope_.loaded.equal_range(address); entry != end; ++entry) {
    if (entry->second.guard.follows_from(guard)) return &entry->second;
  }
  return nullptr;
}

/// Groups the elements that have no text yet into the widest runs.
std::vector<AccessWriter::Run> AccessWriter::gather_runs(std::multimap<Address, Element>& elements,
                                                         bool allows_unaligned) const {
  std::vector<std::pair<Address, Element*>> open;
  for (auto& [address, element] : elements) {
    if (element.text.empty()) open.emplace_back(address, &element);
  }
  std::vector<Run> runs;
  for (size_t first = 0; first < open.size(); first += runs.back().elements.size()) {
    const Address start = open[first].first;
    int neighbours = 1;
    while (first + neighbours < open.size() && neighbours < 16 &&
           open[first + neighbours].first == Address{start.anchor, start.offset + neighbours}) {
      ++neighbours;
    }
    int width = 16;
    while (width > 1 && (width > neighbours || !is_aligned(start, width))) width /= 2;
    const bool is_unaligned = allows_unaligned && neighbours >= 4 && has_loose_bytes(start.anchor);
    if (is_unaligned) width = neighbours / 4 * 4;
    runs.push_back({start, !is_unaligned, {}});
    for (int lane = 0; lane < width; ++lane)
      runs.back().elements.push_back(open[first + lane].second);
  }
  return runs;
}

bool AccessWriter::is_aligned(Address address, int width) const {
  const Anchor& anchor = scope_.anchors[address.anchor];
  const schedule::Operand& operand = kernel_.operands[anchor.operand];
  return width * info(operand.dtype).bytes <= operand.alignment &&
         steps_by_multiples(anchor.index, width) &&
         (anchor.index.constant + address.offset) % width == 0;
}

/// Whether the elements are bytes, none of which is known to start a word.
bool AccessWriter::has_loose_bytes(size_t anchor) const {
  const Anchor& from = scope_.anchors[anchor];
  const schedule::Operand& operand = kernel_.operands[from.operand];
  return info(operand.dtype).bytes == 1 &&
         (operand.alignment < 4 || !steps_by_multiples(from.index, 4));
}

std::string AccessWriter::pointer(Address address) const {
  const std::string& name = scope_.anchors[address.anchor].name;
  if (address.offset == 0) return name;
  return fmt::format("{} {} {}", name, address.offset < 0 ? '-' : '+', std::abs(address.offset));
}

/// One guard if the elements share it; else the guard of them all, then of each.
std::string AccessWriter::guard_arguments(const Run& run) {
  Guard whole = run.elements.front()->guard;
  std::vector<std::string> each;
  bool are_alike = true;
  for (const Element* element : run.elements) {
    are_alike &= element->guard == run.elements.front()->guard;
    std::ranges::transform(whole.lanes, element->guard.lanes, whole.lanes.begin(),
                           std::ranges::max);
    each.push_back(element->guard.text().empty() ? "true" : element->guard.text());
  }
  if (whole.text().empty()) return "";
  return ", " + whole.text() + (are_alike ? "" : ", {" + join(each) + "}");
}

}  // namespace ingot::codegen
