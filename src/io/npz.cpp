#include "io/npz.hpp"

#include <algorithm>
#include <sstream>
#include <vector>

#include "core/fail.hpp"
#include "eval/host_wait.hpp"
#include "ingot/io.hpp"
#include "io/encoding.hpp"
#include "io/npy.hpp"
#include "io/user_files.hpp"
#include "io/zip.hpp"

namespace ingot {
namespace files::npz {
namespace {

constexpr std::string_view extension = ".npy";

void check_writable(const std::string& name, const Array& a, std::string_view archive_context) {
  const std::string context = fmt::format("{}: array '{}'", archive_context, printable(name));
  npy::check_writable(a, context);
  if (const int64_t longest = zip::longest_name - std::ssize(extension);
      std::ssize(name) > longest) {
    fail<ValueError>("{}: its name has {} bytes, and {} fit", context, name.size(), longest);
  }
  if (name.find('\0') != std::string::npos || !is_utf8(name)) {
    fail<ValueError>("{}: its name must be UTF-8 with no null character", context);
  }
  // libzip would not mark such a name as UTF-8, and NumPy would then misread it.
  const auto is_control = [](unsigned char byte) {
    return byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r';
  };
  if (std::ranges::any_of(name, is_control) && !is_ascii(name)) {
    fail<ValueError>("{}: a name beyond ASCII cannot have control characters", context);
  }
}

/// Whether a member must hold an array. Beside each a.npy, macOS adds a ._a.npy that does not.
bool is_named_as_array(std::string_view name) {
  return name.ends_with(extension) && !name.substr(name.rfind('/') + 1).starts_with("._");
}

/// Puts `taken` back before the rest of its source.
Source with_prefix(std::string_view taken, const Source& rest) {
  return [taken, &rest](char* buffer, int64_t size) mutable {
    const auto count = static_cast<int64_t>(taken.copy(buffer, size));
    taken.remove_prefix(count);
    return count + rest(buffer + count, size - count);
  };
}

/// The directory comes last, and a pipe cannot go back. One that is no archive may never end.
Arrays read_from_pipe(const Source& source, std::string_view context) {
  std::string bytes = read_up_to(source, 4);
  if (bytes == "PK\3\4" || bytes == "PK\5\6") bytes += read_up_to(source);
  std::istringstream whole(std::move(bytes));
  return read(whole, context);
}

}  // namespace

Arrays read(std::istream& stream, std::string_view context) {
  Arrays arrays;
  std::string why_empty;
  const auto leave_out_file = [&] {
    if (why_empty.empty())
      why_empty = fmt::format("{}: none of its members is a .npy file", context);
  };
  const auto read_member = [&](const zip::Member& member, const Source& contents) {
    std::string_view name = member.name;
    if (name.ends_with('/')) return;  // A folder.
    const std::string start = read_up_to(contents, std::ssize(npy::magic));
    if (start != npy::magic && !is_named_as_array(name)) return leave_out_file();
    if (name.ends_with(extension)) name.remove_suffix(extension.size());
    // Appending to an archive repeats a name, and NumPy reads the last.
    try {
      arrays[std::string(name)] =
          npy::read(with_prefix(start, contents), {member.size, member.is_stored},
                    zip::member_context(context, member.name));
    } catch (const npy::NotNumbers& error) {
      arrays.erase(std::string(name));
      why_empty = error.what();
    }
  };
  zip::read_members(stream, context, read_member, [&](const zip::Member& member) {
    leave_out_file();
    return !is_named_as_array(member.name);
  });
  if (arrays.empty() && !why_empty.empty()) throw IoError(why_empty);
  return arrays;
}

}  // namespace files::npz

std::map<std::string, Array> load_npz(const std::filesystem::path& path) {
  const std::string context = files::context_of("load_npz", path);
  files::npz::Arrays arrays;
  files::read_file(path, context, [&](std::istream& stream, std::optional<int64_t> size) {
    arrays = size ? files::npz::read(stream, context)
                  : files::npz::read_from_pipe(files::source_of(stream), context);
  });
  return arrays;
}

void save_npz(const std::filesystem::path& path, const std::map<std::string, Array>& arrays,
              SaveNpzOptions options) {
  const std::string context = files::context_of("save_npz", path);
  std::vector<files::zip::NewMember> members;
  for (const auto& [name, a] : arrays) {
    files::npz::check_writable(name, a, context);
    members.push_back({name + std::string(files::npz::extension), files::npy::written_bytes(a),
                       [array = &a] { return files::npy::written_source(*array); }});
  }
  const evaluation::HostCall call("save_npz");
  files::write_seekable_file(path, context, [&](std::ostream& stream) {
    files::zip::write_members(stream, members, options.compress);
  });
}

}  // namespace ingot
