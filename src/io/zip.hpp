// The part of the Zip format that .npz files use: stored and deflated members, with Zip64.
#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "io/access.hpp"

namespace ingot::files::zip {

// The signatures of the records, in their order in a file.
inline constexpr std::string_view local_header_signature = "PK\3\4";
inline constexpr std::string_view descriptor_signature = "PK\7\10";
inline constexpr std::string_view entry_signature = "PK\1\2";
inline constexpr std::string_view zip64_end_signature = "PK\6\6";
inline constexpr std::string_view zip64_locator_signature = "PK\6\7";
inline constexpr std::string_view end_signature = "PK\5\6";

/// In a 32-bit field, it says that the value is in the extra field with the tag below.
inline constexpr int64_t see_zip64 = 0xffffffff;
inline constexpr int64_t zip64_tag = 1;

inline constexpr int64_t longest_name = 0xffff;

enum class Method : uint16_t { stored = 0, deflated = 8 };

/// An entry of the archive's directory.
struct Member {
  std::string name;
  Method method = Method::stored;
  int64_t flags = 0;
  int64_t crc = 0;
  int64_t size = 0;
  int64_t packed_size = 0;
  /// Of its local header.
  int64_t offset = 0;
};

/// Calls `read` with each member of the archive that fills `stream`, which can seek. `read` need
/// not take all of the contents: they are checked against their size and CRC afterwards.
/// A stored member's size is certain, and a deflated one's is not. A member that is encrypted or
/// compressed by another method is an IoError, unless `may_skip` allows it.
void read_members(std::istream& stream, std::string_view context,
                  const std::function<void(const Member&, const Source& contents)>& read,
                  const std::function<bool(const Member&)>& may_skip = {});

/// `context` for a message about one member.
std::string member_context(std::string_view context, std::string_view name);

/// Writes an archive from the start of a stream, which may be a pipe.
class Writer {
 public:
  /// Sizes and offsets from `zip64_from` up take Zip64's fields. Some readers take the 32-bit ones
  /// as signed.
  explicit Writer(std::ostream& stream, int64_t zip64_from = INT32_MAX);

  /// `write` gives its sink exactly `size` bytes. `name` is in UTF-8.
  void add(std::string name, int64_t size, Method method,
           const std::function<void(const Sink&)>& write);
  /// Writes the directory.
  void finish();

 private:
  void put(std::string_view bytes);
  void put_contents(Member& member, const std::function<void(const Sink&)>& write);

  std::ostream& stream_;
  int64_t zip64_from_;
  bool can_seek_;
  int64_t offset_ = 0;
  std::vector<Member> members_;
};

}  // namespace ingot::files::zip
