// Running another program, with no shell in between.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ingot::runtime {

/// The absolute path of a program, found as a shell would find it. Empty if there is none.
std::string find_program(const std::string& name);

/// A private temporary folder, removed with all that it holds. Failures are CompileErrors.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(ScratchFolder&&) = delete;
  ~ScratchFolder();

  std::string path(std::string_view name) const;
  /// `name` may have folders in it.
  void write(std::string_view name, std::string_view bytes) const;

  struct Outcome {
    /// False only if it is known to have failed. A process that ignores SIGCHLD never finds out.
    bool succeeded;
    /// Standard output and standard error.
    std::string output;
  };

  /// Runs `command`, whose first word is an absolute path, in this folder and waits for it. No
  /// signal to the program stops it, and it ends at the latest when the program does.
  Outcome run(std::vector<std::string> command) const;

 private:
  std::string path_;
};

}  // namespace ingot::runtime
