#include "runtime/os/subprocess.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>

#include "core/fail.hpp"
#include "runtime/os/environment.hpp"
#include "runtime/os/files.hpp"
#include "runtime/os/thread_start.hpp"

namespace ingot::runtime {
namespace {

constexpr const char* output_name = "output.log";

bool is_program(const std::string& path) {
  std::error_code ignored;
  return access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path, ignored);
}

/// This process's, but for TMPDIR: the user's may be unusable, and `folder` gets cleaned up.
std::vector<std::string> child_environment(const std::string& folder) {
  constexpr std::string_view prefix = "TMPDIR=";
  std::vector<std::string> variables = {std::string(prefix) + folder};
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with(prefix)) variables.emplace_back(*variable);
  }
  return variables;
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// The child leads a process group of its own. Returns its id, or -1 with errno set.
pid_t spawn(std::vector<std::string>& command, const std::string& folder, const File& inherited) {
  if (!inherited) return -1;
  std::vector<std::string> environment = child_environment(folder);
  const std::vector<char*> words = null_terminated(command);
  const std::vector<char*> variables = null_terminated(environment);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawn_file_actions_adddup2(&actions, inherited.descriptor(), STDERR_FILENO + 1);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output_name, O_WRONLY | O_CREAT,
                                   S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
#if __GLIBC_PREREQ(2, 34)
  // Or a pipe that the program closes would stay open until the child ends.
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 2);
#endif

  // Signals are for the program to judge, even those that a service manager sends to each process.
  // But the child waits for children of its own, so it must not inherit an ignored SIGCHLD.
  sigset_t blocked = asynchronous_signals();
  sigdelset(&blocked, SIGCHLD);
  sigdelset(&blocked, SIGIO);  // The Lifeline's.
  sigset_t all_signals;
  sigfillset(&all_signals);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &all_signals);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

  pid_t child = -1;
  const int error =
      posix_spawn(&child, words[0], &actions, &attributes, words.data(), variables.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  return error == 0 ? child : -1;
}

}  // namespace

std::string find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return is_program(name) ? absolute_path(name) : "";
  std::vector<std::string> folders = environment_list("PATH");
  if (folders.empty()) folders = {"/usr/local/bin", "/usr/bin", "/bin"};
  for (const std::string& folder : folders) {
    const std::string path = fmt::format("{}/{}", folder, name);
    if (is_program(path)) return absolute_path(path);
  }
  return "";
}

Lifeline::Lifeline() {
  std::array ends{-1, -1};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  far_end_ = File(ends[0]);
  near_end_ = File(ends[1]);
}

void Lifeline::tie_to(pid_t group) {
  const File end = std::move(far_end_);
  group_ = group;
  fcntl(end.descriptor(), F_SETOWN, -group);
  fcntl(end.descriptor(), F_SETFL, O_ASYNC);
}

/// A pipe that has no reader left is in error.
bool Lifeline::has_ended(int milliseconds) const {
  pollfd end{.fd = near_end_.descriptor()};
  return retry_interrupted([&] { return poll(&end, 1, milliseconds); }) != 0;
}

/// Closing the pipe would not do, since a forked child may hold it too.
void Lifeline::kill() const {
  if (!has_ended()) ::kill(-group_, SIGKILL);
  constexpr int ample_milliseconds = 100;
  // The first process of a container inherits orphans, and so does a subreaper.
  int is_subreaper = 0;
  prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
  if (!has_ended(ample_milliseconds) || (getpid() != 1 && is_subreaper == 0)) return;
  while (retry_interrupted([&] { return waitpid(-group_, nullptr, 0); }) > 0) {
  }
}

ScratchFolder::ScratchFolder() : path_(make_temporary_folder()) {
  if (!path_.empty()) return;
  fail<CompileError>("compile: cannot make a temporary folder ({}); set TMPDIR to a writable one",
                     last_system_error());
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string ScratchFolder::path(std::string_view name) const {
  return fmt::format("{}/{}", path_, name);
}

void ScratchFolder::write(std::string_view name, std::string_view bytes) const {
  const std::filesystem::path file = path(name);
  std::error_code ignored;
  std::filesystem::create_directories(file.parent_path(), ignored);
  if (!write_file(file, bytes)) {
    const std::string reason = last_system_error();
    fail<CompileError>("compile: cannot write {} ({}); set TMPDIR to a folder with room",
                       file.string(), reason);
  }
}

ScratchFolder::Outcome ScratchFolder::run(std::vector<std::string> command) const {
  Lifeline lifeline;
  return run(std::move(command), lifeline);
}

ScratchFolder::Outcome ScratchFolder::run(std::vector<std::string> command,
                                          Lifeline& lifeline) const {
  const pid_t child = spawn(command, path_, lifeline.far_end());
  if (child < 0) return {false, "it cannot be run: " + last_system_error()};
  lifeline.tie_to(child);

  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  std::string output = read_file(path(output_name)).value_or("");
  if (WIFSIGNALED(status)) output += fmt::format("it was killed by signal {}", WTERMSIG(status));
  return {status == 0, std::move(output)};
}

DetachedCommand::DetachedCommand(const ScratchFolder& folder,
                                 const std::vector<std::string>& command,
                                 std::string_view product) {
  const auto create = [&](std::string_view name) {
    folder.write(name, "");
    return open_file(folder.path(name), O_RDONLY);
  };
  output_ = create(output_name);
  product_ = create("product");
  success_ = create("success");
  const std::string script = fmt::format(
      R"({{ trap : IO; "$@" && command -p cat {} >product && echo >success
            command -p rm -rf "$0"; }} &)",
      product);
  std::vector<std::string> words{"/bin/sh", "-c", script, folder.path("")};
  words.insert(words.end(), command.begin(), command.end());
  if (const auto shell = folder.run(std::move(words), lifeline_); !shell.succeeded) {
    fail<CompileError>("compile: /bin/sh failed: {}", shell.output);
  }
}

std::optional<std::string> DetachedCommand::product() const {
  return success_.read_all() == "\n" ? product_.read_all() : std::nullopt;
}

std::chrono::nanoseconds DetachedCommand::time() const {
  struct stat status {};
  fstat(success_.descriptor(), &status);
  const auto end = std::chrono::seconds(status.st_mtim.tv_sec) +
                   std::chrono::nanoseconds(status.st_mtim.tv_nsec);
  return std::max(end - start_.time_since_epoch(), std::chrono::nanoseconds(0));
}

}  // namespace ingot::runtime
