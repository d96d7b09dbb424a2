// Zip archives on streams that can seek, through libzip.
#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <span>
#include <string>
#include <string_view>

#include "io/access.hpp"

namespace ingot::files::zip {

inline constexpr int64_t longest_name = 0xffff;

/// An entry of the archive's directory.
struct Member {
  std::string name;
  int64_t size = 0;
  /// Not compressed, so the file is sure to have room for `size` bytes.
  bool is_stored = true;
  uint32_t crc = 0;
};

/// Calls `read` with each member of the archive that fills `stream`. `read` need not take all of
/// the contents: they are checked against their size and CRC afterwards. A member that is encrypted
/// or compressed by any method but deflate is an IoError, unless `may_skip` allows it.
void read_members(std::istream& stream, std::string_view context,
                  const std::function<void(const Member&, const Source& contents)>& read,
                  const std::function<bool(const Member&)>& may_skip);

/// `context` for a message about one member.
std::string member_context(std::string_view context, std::string_view name);

struct NewMember {
  /// In UTF-8.
  std::string name;
  int64_t size = 0;
  /// Called when the member's turn comes, so that only one at a time takes memory.
  std::function<Source()> open;
};

/// Writes a whole archive to an empty stream. Equal members give equal bytes.
void write_members(std::ostream& stream, std::span<const NewMember> members, bool compress);

}  // namespace ingot::files::zip
