// Zip64's fields, which only archives of gigabytes or of very many members otherwise get.
#include <gtest/gtest.h>

#include <fstream>
#include <sstream>

#include "io/npz.hpp"
#include "support/expect.hpp"
#include "support/saving.hpp"

namespace ingot::test {
namespace {

using files::zip::Method;

TEST(Zip64, IsReadByNumpyAndByIngot) {
  const DeviceScope on_cpu(Device::cpu());
  const ScratchDirectory scratch;
  const files::npz::Arrays arrays{{"a", counting(3)}, {"b", counting({20, 5})}, {"c", counting(2)}};
  std::vector<std::filesystem::path> paths;
  std::vector<Array> loaded;
  // From 300 bytes up, "a" needs none, "b" needs them for its size, and "c" for its offset.
  for (const int64_t zip64_from : {0, 300}) {
    for (const Method method : {Method::stored, Method::deflated}) {
      std::stringstream stream;
      files::zip::Writer writer(stream, zip64_from);
      files::npz::write(writer, arrays, method);
      EXPECT_NE(stream.str().find(files::zip::zip64_end_signature), std::string::npos);
      paths.push_back(scratch / (std::to_string(paths.size()) + ".npz"));
      write_contents(paths.back(), stream.str());
      for (const auto& [name, a] : files::npz::read(stream, "test")) {
        EXPECT_EQ(a.to_vector<int>(), arrays.at(name).to_vector<int>());
        loaded.push_back(a);
      }
    }
  }
  ASSERT_EQ(loaded.size(), 12);
  expect_numpy_finds(loaded, paths);
}

TEST(Zip64, CountsMoreThan65535Members) {
  constexpr int count = 66'000;
  std::stringstream stream;
  files::zip::Writer writer(stream);
  for (int index = 0; index < count; ++index) {
    writer.add(std::to_string(index), 0, Method::stored, [](const files::Sink&) {});
  }
  writer.finish();

  int found = 0;
  files::zip::read_members(stream, "test", [&](const auto& member, const files::Source&) {
    found += static_cast<int>(member.name == std::to_string(found));
  });
  EXPECT_EQ(found, count);
}

}  // namespace
}  // namespace ingot::test
