#include "support/files.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <system_error>

#include "support/data.hpp"

namespace ingot::test {
namespace {

namespace fs = std::filesystem;

std::string shell_word(const fs::path& path) {
  std::string word = " '";
  for (const char c : path.string()) word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + "'";
}

}  // namespace

ScratchDirectory::ScratchDirectory() {
  std::string pattern = fs::temp_directory_path() / "ingot-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::system_error(errno, std::generic_category());
  path_ = pattern;
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string file_contents(const fs::path& path) {
  std::ifstream stream(path, std::ios::binary);
  if (!stream) throw std::runtime_error("cannot read " + path.string());
  return {std::istreambuf_iterator<char>(stream), {}};
}

void write_contents(const fs::path& path, std::string_view contents) {
  std::ofstream stream(path, std::ios::binary);
  if (!(stream << contents).flush()) throw std::runtime_error("cannot write " + path.string());
}

std::vector<fs::path> files_in(const fs::path& directory, std::string_view extension) {
  std::vector<fs::path> paths;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    if (entry.path().extension() == extension) paths.push_back(entry.path());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::string run_python(const fs::path& script, const std::vector<fs::path>& arguments) {
  const ScratchDirectory scratch;
  // The threads that OpenBLAS starts would spin for most of a script's short life.
  std::string command = "OPENBLAS_NUM_THREADS=1" + shell_word(python_executable()) +
                        shell_word(source_directory() / "tests" / script);
  for (const fs::path& argument : arguments) command += shell_word(argument);
  command += " >" + shell_word(scratch / "output");
  if (std::system(command.c_str()) != 0) throw std::runtime_error("this failed:" + command);
  return file_contents(scratch / "output");
}

}  // namespace ingot::test
