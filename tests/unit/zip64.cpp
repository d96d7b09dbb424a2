// Zip64's fields, which only archives of gigabytes or of very many members get.
#include <gtest/gtest.h>

#include <cstring>
#include <fstream>

#include "io/zip.hpp"
#include "support/files.hpp"

namespace ingot::test {
namespace {

namespace zip = files::zip;

zip::NewMember member_of_zeros(std::string name, int64_t size) {
  const auto open = [size] {
    return [left = size](char* buffer, int64_t wanted) mutable {
      const int64_t count = std::min(wanted, left);
      std::memset(buffer, 0, count);
      left -= count;
      return count;
    };
  };
  return {std::move(name), size, open};
}

/// Each member's name and size, a line each, once its CRC has been checked.
std::string listing_of(std::istream& stream) {
  std::string lines;
  const auto note = [&](const zip::Member& member, const files::Source& /*contents*/) {
    lines += member.name + " " + std::to_string(member.size) + "\n";
  };
  zip::read_members(stream, "test", note, /*may_skip=*/[](const zip::Member&) { return false; });
  return lines;
}

void expect_read_by_python_and_ingot(const std::vector<zip::NewMember>& members, bool compress) {
  const ScratchDirectory scratch;
  const std::filesystem::path path = scratch / "archive.zip";
  std::fstream stream(path, std::ios::in | std::ios::out | std::ios::trunc);
  zip::write_members(stream, members, compress);
  stream.flush();
  std::string expected;
  for (const auto& member : members) {
    expected += member.name + " " + std::to_string(member.size) + "\n";
  }
  EXPECT_TRUE(listing_of(stream) == expected);
  EXPECT_TRUE(run_python("numpy_side/list_members.py", {path}) == expected);
}

TEST(Zip64, CountsMoreThan65535Members) {
  std::vector<zip::NewMember> members;
  while (members.size() < 66'000) {
    members.push_back(member_of_zeros(std::to_string(members.size()), 0));
  }
  expect_read_by_python_and_ingot(members, /*compress=*/false);
}

// "b" needs Zip64 for its size and, when stored, "c" for its offset.
TEST(LargeZip64, HoldsMoreThan4GiB) {
  for (const bool compress : {false, true}) {
    expect_read_by_python_and_ingot(
        {member_of_zeros("a", 3), member_of_zeros("b", (int64_t{1} << 32) + 5),
         member_of_zeros("c", 2)},
        compress);
  }
}

}  // namespace
}  // namespace ingot::test
