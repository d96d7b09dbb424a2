#include "codegen/arguments.hpp"

#include <array>
#include <bit>
#include <cstring>

#include "core/fail.hpp"

namespace ingot::codegen {
namespace {

constexpr size_t pointer_bytes = 8;

}  // namespace

std::array<uint32_t, 3> divisor_words(int64_t value) {
  const auto divisor = static_cast<uint64_t>(value);
  const auto shift = static_cast<uint32_t>(std::bit_width(divisor - 1));
  const uint64_t multiplier = (((uint64_t{1} << shift) - divisor) << 32U) / divisor + 1;
  return {static_cast<uint32_t>(divisor), static_cast<uint32_t>(multiplier), shift};
}

Arguments::Arguments(const schedule::Kernel& kernel, int index_bytes, bool divides_narrow,
                     bool is_specialized, std::span<const schedule::Part> parts)
    : kernel_(kernel),
      index_bytes_(index_bytes),
      divides_narrow_(divides_narrow),
      is_specialized_(is_specialized),
      parts_(parts) {
  // These come first, so that there is always room for them.
  for (int slot = 0; slot < std::ssize(kernel.operands); ++slot) buffer(slot);
  for (int slot = 0; slot < std::ssize(kernel.scalars); ++slot) scalar(slot);
}

std::string Arguments::buffer(int operand) {
  const schedule::Operand& facts = kernel_.operands[operand];
  const std::string type =
      fmt::format("{}{}*", facts.is_written ? "" : "const ", info(facts.dtype).kernel_type);
  if (parts_.empty()) {
    return bound(type, fmt::format("{}{}", facts.is_written ? "out" : "in", operand), pointer_bytes,
                 Binding::Kind::buffer, facts.instruction);
  }
  const int first = parts_.front().first_with_buffer_of(operand);
  return fmt::format("static_cast<{}>({})", type,
                     bound_by_part("void*", fmt::format("buffers{}", first), pointer_bytes,
                                   Binding::Kind::buffer, &schedule::Part::buffers, first));
}

std::string Arguments::scalar(int slot) {
  const schedule::ScalarOperand& facts = kernel_.scalars[slot];
  const DtypeInfo& element = info(facts.dtype);
  const std::string name = fmt::format("scalar{}", slot);
  if (is_common_scalar(parts_, slot)) {
    return bound(std::string(element.kernel_type), name, element.bytes, Binding::Kind::scalar,
                 facts.instruction);
  }
  return bound_by_part(element.kernel_type, name, element.bytes, Binding::Kind::scalar,
                       &schedule::Part::scalars, slot);
}

std::string Arguments::partials() {
  return bound("char*", "partials", pointer_bytes, Binding::Kind::partials);
}

std::string Arguments::counters() {
  return bound("u32*", "counters", pointer_bytes, Binding::Kind::counters);
}

std::string Arguments::error_flag(int flag) {
  const std::string first = bound("i32*", "error_flags", pointer_bytes, Binding::Kind::error_flags);
  return flag == 0 ? first : fmt::format("{} + {}", first, flag);
}

std::string Arguments::first_blocks(std::span<const SymInt> firsts) {
  return numbers_by_part("first_blocks", firsts);
}

std::string Arguments::number(std::string_view role, int site, SymInt value) {
  if (!parts_.empty()) {
    ensure(role == "extent", "a flat kernel takes no number but its points");
    std::vector<SymInt> points;
    points.reserve(parts_.size());
    for (const schedule::Part& part : parts_) points.push_back(part.points);
    return numbers_by_part("points", points) + "[part]";
  }
  if (is_full()) return fmt::format("Index({})", value.specialized());
  static_assert(std::endian::native == std::endian::little);
  const int64_t hint = value.hint();
  return number_field(index_bytes_ == 8 ? Binding::Kind::index64 : Binding::Kind::index32, role,
                      site, value, std::as_bytes(std::span(&hint, 1)).first(index_bytes_));
}

std::string Arguments::number_or_literal(std::string_view role, int site, SymInt value) {
  const bool is_baked = is_specialized_ && is_literal(value);
  return is_baked ? std::to_string(value.specialized()) : number(role, site, value);
}

std::string Arguments::divisor(int site, SymInt value) {
  const bool is_baked = is_specialized_ && is_literal(value);
  return is_baked ? std::to_string(value.specialized()) : variable_divisor(site, value);
}

std::string Arguments::variable_divisor(int site, SymInt value) {
  if (is_full()) return std::to_string(value.specialized());
  if (!divides_narrow_) return number("divisor", site, value);
  const std::array<uint32_t, 3> words = divisor_words(value.hint());
  return number_field(Binding::Kind::divisor, "divisor", site, value,
                      std::as_bytes(std::span(words)));
}

std::string Arguments::declaration() const { return "struct Arguments {\n" + fields_ + "};\n"; }

void Arguments::move_into(Launchable& launchable) && {
  bytes_.resize(round_up(bytes_.size(), alignment_));
  ensure(bytes_.size() <= most_argument_bytes, "a kernel's arguments fit in a launch");
  launchable.arguments = std::move(bytes_);
  launchable.bindings = std::move(bindings_);
}

std::string Arguments::bound(const std::string& type, const std::string& name, size_t bytes,
                             Binding::Kind kind, graph::InstructionId instruction) {
  const auto [entry, is_new] = bound_names_.try_emplace(name, "args." + name);
  if (is_new) bindings_.push_back({kind, instruction, add_field(type, name, bytes, bytes)});
  return entry->second;
}

size_t Arguments::capacity() const {
  constexpr size_t few = 8;
  const auto most = static_cast<size_t>(most_parts(kernel_, parts_));
  return parts_.size() <= few ? std::min(few, most) : most;
}

std::string Arguments::bound_by_part(std::string_view type, const std::string& name, size_t bytes,
                                     Binding::Kind kind,
                                     std::vector<graph::InstructionId> schedule::Part::*list,
                                     int slot) {
  const auto [entry, is_new] = bound_names_.try_emplace(name, fmt::format("args.{}[part]", name));
  if (!is_new) return entry->second;
  size_t offset =
      add_field(type, fmt::format("{}[{}]", name, capacity()), capacity() * bytes, bytes);
  for (const schedule::Part& part : parts_) {
    bindings_.push_back({kind, (part.*list)[slot], offset});
    offset += bytes;
  }
  return entry->second;
}

/// The last of `numbers` fills the rest of the array.
std::string Arguments::numbers_by_part(const std::string& name, std::span<const SymInt> numbers) {
  const auto [entry, is_new] = bound_names_.try_emplace(name, "args." + name);
  if (!is_new) return entry->second;
  constexpr size_t bytes = sizeof(int32_t);
  const size_t count = capacity();
  const size_t start = add_field("i32", fmt::format("{}[{}]", name, count), count * bytes, bytes);
  for (size_t index = 0; index < count; ++index) {
    const SymInt value = numbers[std::min(index, numbers.size() - 1)];
    const auto hint = static_cast<int32_t>(value.hint());
    const size_t offset = start + index * bytes;
    std::memcpy(&bytes_[offset], &hint, bytes);
    if (!value.is_constant()) bindings_.push_back({Binding::Kind::index32, -1, offset, value});
  }
  return entry->second;
}

size_t Arguments::add_field(std::string_view type, std::string_view name, size_t bytes,
                            size_t alignment) {
  const size_t offset = round_up(bytes_.size(), alignment);
  bytes_.resize(offset + bytes);
  alignment_ = std::max(alignment_, alignment);
  fields_ += fmt::format("  {} {};\n", type, name);
  return offset;
}

std::string Arguments::number_field(Binding::Kind kind, std::string_view role, int site,
                                    SymInt value, std::span<const std::byte> bytes) {
  std::string& expression = constants_[{std::string(role), is_specialized_ ? 0 : site, value}];
  if (expression.empty()) {
    const std::string name = fmt::format("{}{}", role, constants_.size() - 1);
    const char* type = kind == Binding::Kind::divisor ? "Divisor" : "Index";
    const size_t offset = add_field(type, name, bytes.size(), bytes.size() == 8 ? 8 : 4);
    std::memcpy(&bytes_[offset], bytes.data(), bytes.size());
    if (!value.is_constant()) bindings_.push_back({kind, -1, offset, value});
    expression = "args." + name;
  }
  return expression;
}

/// Past this point numbers are baked in, which costs compiles but is never wrong.
bool Arguments::is_full() const { return bytes_.size() + 8 * pointer_bytes > most_argument_bytes; }

}  // namespace ingot::codegen
