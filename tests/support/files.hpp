// Files for a test to work on, and Python scripts that let NumPy see them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::test {

/// A new, empty directory that is removed with its contents.
class ScratchDirectory {
 public:
  ScratchDirectory();
  ScratchDirectory(ScratchDirectory&&) = delete;
  ~ScratchDirectory();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

std::string file_contents(const std::filesystem::path& path);
void write_contents(const std::filesystem::path& path, std::string_view contents);

/// The directory's files that have this extension, in order of name.
std::vector<std::filesystem::path> files_in(const std::filesystem::path& directory,
                                            std::string_view extension);

/// Runs a script under tests/ and returns what it prints. Throws if it fails.
std::string run_python(const std::filesystem::path& script,
                       const std::vector<std::filesystem::path>& arguments);

}  // namespace ingot::test
