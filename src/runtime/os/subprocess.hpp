// Running another program.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/os/files.hpp"

namespace ingot::runtime {

/// The absolute path of a program, found as a shell would find it. Empty if there is none.
std::string find_program(const std::string& name);

/// Kills a process group when this process ends, however it does. The group holds one end of a
/// pipe, and has Linux send it SIGIO when the other end is closed. A shell can trap that to tidy
/// up.
class Lifeline {
 public:
  Lifeline();

  /// For the group to inherit.
  const File& far_end() const { return far_end_; }
  void tie_to(pid_t group);

  /// Whether all of the group has ended, or does within that time.
  bool has_ended(int milliseconds = 0) const;
  /// It waits a moment for them to end.
  void kill() const;

 private:
  File far_end_;
  File near_end_;
  pid_t group_ = 0;
};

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

  /// Whatever it leaves running hangs on the `lifeline`.
  Outcome run(std::vector<std::string> command, Lifeline& lifeline) const;

 private:
  std::string path_;
};

/// A command that runs beside the program, in a folder that it removes when it ends. It is no child
/// of this process, so that it never comes up in the program's own wait(). Destroying it stops it.
class DetachedCommand {
 public:
  /// It is to write the file `product`.
  DetachedCommand(const ScratchFolder& folder, const std::vector<std::string>& command,
                  std::string_view product);
  DetachedCommand(DetachedCommand&&) = delete;
  ~DetachedCommand() { lifeline_.kill(); }

  bool has_ended() const { return lifeline_.has_ended(); }

  // These are for when it has. The first two read once.
  std::string output() const { return output_.read_all().value_or(""); }
  /// Nothing if it failed.
  std::optional<std::string> product() const;
  std::chrono::nanoseconds time() const;

 private:
  const std::chrono::system_clock::time_point start_ = std::chrono::system_clock::now();
  // They are open from the start, so as to outlast the folder.
  File output_;
  File product_;
  File success_;
  Lifeline lifeline_;
};

}  // namespace ingot::runtime
