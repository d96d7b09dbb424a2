#include "codegen/user_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "codegen/code.hpp"
#include "codegen/spelling.hpp"
#include "core/dtype.hpp"
#include "graph/user_syntax.hpp"

namespace ingot::codegen {
namespace {

using graph::UserFunction;

/// A stretch of the user's text, which compilers take for a file of its own.
struct Piece {
  std::string file;
  /// Of the function that it is the body of; empty for the members of `State`.
  std::string signature;
  std::string_view text;
};

std::vector<Piece> pieces_of(const UserFunction& function) {
  const std::string_view result = info(function.result).kernel_type;
  const auto file = [&](std::string_view role) {
    return fmt::format("{}.{}", function.name, role);
  };
  if (!function.is_reduction()) {
    std::vector<std::string> parameters;
    for (const auto& [name, dtype] : function.parameters) {
      parameters.push_back(fmt::format("{} {}", info(dtype).kernel_type, name));
    }
    return {{file("text"), fmt::format("{} apply({})", result, join(parameters)), function.body}};
  }
  std::vector<Piece> pieces{
      {file("identity"), "State identity()", function.identity},
      {file("map"), "State map(T x)", function.map},
      {file("merge"), "State merge(State a, State b)", function.merge},
      {file("finish"), fmt::format("{} finish(State a)", result), function.finish}};
  if (!function.state.empty()) pieces.insert(pieces.begin(), {file("state"), "", function.state});
  return pieces;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const size_t length = std::min(text.find('\n'), text.size());
    lines.push_back(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return lines;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// What closes a piece counts as part of it, since a compiler may notice a mistake only there.
std::string define(const Piece& piece, bool is_checked) {
  const std::string text =
      fmt::format("#line 1 \"{}\"\n{}\n", piece.file,
                  is_checked ? graph::with_checked_divisions(piece.text) : piece.text);
  if (piece.signature.empty()) {
    return fmt::format(
        "  struct State {{\n{0}  ;}}; static_assert(sizeof(State) <= {1}, \"a state has at most "
        "{1} "
        "bytes\");\n",
        text, most_user_state_bytes);
  }
  const std::string head = fmt::format("  static INGOT_INLINE {} {{", piece.signature);
  if (graph::is_statements(piece.text)) return fmt::format("{}\n{}  }}\n", head, text);
  return fmt::format("{} return\n{}  ; }}\n", head, text);
}

std::string members_of(const Value& value) {
  const UserFunction& function = graph::user_function(value.slot);
  std::string text = fmt::format("  using T = {};\n", info(function.dtype).kernel_type);
  if (function.is_reduction() && function.state.empty()) text += "  using State = T;\n";
  const bool is_checked = value.error != DataError::none;
  if (is_checked) {
    text += fmt::format("  static constexpr Marker<{}, {}> ingot_checked{{}};\n", value.flag,
                        static_cast<int>(value.error));
  }
  for (const Piece& piece : pieces_of(function)) text += define(piece, is_checked);
  return text;
}

std::optional<size_t> leading_number(std::string_view text) {
  size_t number = 0;
  const auto outcome = std::from_chars(text.data(), text.data() + text.size(), number);
  return outcome.ec == std::errc() ? std::optional(number) : std::nullopt;
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

/// The line of `file` that a diagnostic blames. An error within a template of Ingot's comes with a
/// note on the user's line that asked for it.
std::optional<size_t> line_in(std::string_view diagnostic, const std::string& file) {
  // "file:3:7: error" from g++, and "file(3): error" from NVRTC.
  if (diagnostic.starts_with(file) &&
      (contains(diagnostic, ": error") || contains(diagnostic, "required from here"))) {
    return leading_number(diagnostic.substr(file.size() + 1));
  }
  // NVRTC's note ends "at line 3 of file".
  constexpr std::string_view lead = " at line ";
  const size_t found = diagnostic.rfind(lead);
  if (found == diagnostic.npos || !diagnostic.ends_with(" of " + file)) return std::nullopt;
  return leading_number(diagnostic.substr(found + lead.size()));
}

std::string quote(const Piece& piece, size_t line) {
  const std::vector<std::string_view> lines = lines_of(piece.text);
  line = std::clamp<size_t>(line, 1, lines.size());
  while (line > 1 && trimmed(lines[line - 1]).empty()) --line;
  const size_t dot = piece.file.find('.');
  return fmt::format("{}: line {} of its {} does not compile:\n    {}\n", piece.file.substr(0, dot),
                     line, piece.file.substr(dot + 1), trimmed(lines[line - 1]));
}

}  // namespace

std::string user_struct_name(const Value& value) {
  const auto digest = static_cast<uint32_t>(std::hash<std::string>()(members_of(value)));
  return fmt::format("{}_{:08x}", graph::user_function(value.slot).name, digest);
}

bool has_checked_divisions(const Kernel& kernel) {
  return std::ranges::count(kernel.values, DataError::user_division_by_zero, &Value::error) > 0;
}

std::string define_user_functions(const Kernel& kernel, size_t lines_before) {
  if (kernel.user_functions().empty()) return "";
  std::string text;
  if (has_checked_divisions(kernel)) text = "#include \"runtime_kernels/user_division.hpp\"\n";
  text += "namespace ingot::kernel::user {\n";
  std::set<std::string> defined;
  for (const Value& value : kernel.values) {
    if (!value.is_user() || !defined.insert(user_struct_name(value)).second) continue;
    text += fmt::format("struct {} {{\n{}", user_struct_name(value), members_of(value));
    const size_t next_line = lines_before + std::ranges::count(text, '\n') + 2;
    text += fmt::format("#line {} \"generated\"\n}};\n", next_line);
  }
  return text + "}\n\n";
}

std::string quote_user_line(std::span<const graph::UserFunctionId> ids, std::string_view message) {
  std::vector<Piece> pieces;
  for (const graph::UserFunctionId id : ids) {
    std::ranges::move(pieces_of(graph::user_function(id)), std::back_inserter(pieces));
  }
  for (const std::string_view diagnostic : lines_of(message)) {
    for (const Piece& piece : pieces) {
      if (const auto line = line_in(diagnostic, piece.file)) return quote(piece, *line) += message;
    }
  }
  std::string text(message);
  if (!contains(message, ": error")) return text;
  // A stray bracket shows only later on, so any of the text may be at fault.
  for (const Piece& piece : pieces) text += fmt::format("\n{} is:\n{}", piece.file, piece.text);
  return text;
}

}  // namespace ingot::codegen
