// Paths as the system offers them: shared folders, links, descriptors, pipes and devices.
#include <fcntl.h>
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <ingot/ingot.hpp>
#include <iostream>
#include <thread>

#include "support/expect.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/room.hpp"
#include "support/sanitizer.hpp"

namespace ingot::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using namespace std::string_literals;

/// The ways to save a vector and to load it again.
struct FileFormat {
  void (*save)(const fs::path&, const Array&);
  Array (*load)(const fs::path&);
};

const std::array<FileFormat, 4> file_formats{{
    {save, [](const fs::path& path) { return load(path); }},
    {[](const fs::path& path, const Array& a) {
       save_safetensors(path, {{"a", a}});
     },
     [](const fs::path& path) { return load_safetensors(path).arrays.at("a"); }},
    {[](const fs::path& path, const Array& a) {
       save_npz(path, {{"a", a}});
     },
     [](const fs::path& path) { return load_npz(path).at("a"); }},
    {[](const fs::path& path, const Array& a) { savetxt(path, a); },
     [](const fs::path& path) { return loadtxt(path); }},
}};

/// As the shell's > or >>, for as long as it lives.
class Redirection {
 public:
  Redirection(int descriptor, const fs::path& path, int flags)
      : descriptor_(descriptor), old_(dup(descriptor)) {
    std::fflush(nullptr);
    const int file = open(path.c_str(), O_WRONLY | O_CREAT | flags, 0600);
    dup2(file, descriptor);
    close(file);
  }
  Redirection(Redirection&&) = delete;
  ~Redirection() {
    std::fflush(nullptr);
    dup2(old_, descriptor_);
    close(old_);
  }

 private:
  int descriptor_;
  int old_;
};

/// Sends this thread a signal every millisecond, whose handler does not restart system calls.
class Interruptions {
 public:
  Interruptions() {
    struct sigaction action {};
    action.sa_handler = [](int) {};
    sigaction(SIGUSR1, &action, &old_);
    sender_ = std::jthread([target = pthread_self()](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(1ms))
        pthread_kill(target, SIGUSR1);
    });
  }
  Interruptions(Interruptions&&) = delete;
  ~Interruptions() {
    sender_ = {};
    std::signal(SIGUSR1, SIG_IGN);  // It discards one that is still pending.
    sigaction(SIGUSR1, &old_, nullptr);
  }

 private:
  struct sigaction old_ {};
  std::jthread sender_;
};

/// Lets the process take only 128 MiB more while it lives, so that a reader cannot run away.
class LittleAddressSpace {
 public:
  LittleAddressSpace() {
    getrlimit(RLIMIT_AS, &old_);
    const rlim_t bytes = bytes_listed("/proc/self/status", "VmSize:") + (128 << 20);
    const rlimit limit{bytes, old_.rlim_max};
    if (!is_sanitized()) setrlimit(RLIMIT_AS, &limit);
  }
  LittleAddressSpace(LittleAddressSpace&&) = delete;
  ~LittleAddressSpace() { setrlimit(RLIMIT_AS, &old_); }

 private:
  rlimit old_{};
};

/// Writes `line` to a pipe again and again, until its reader leaves.
std::jthread repeat_into(const fs::path& pipe, const std::string& line) {
  std::string lines;
  while (lines.size() < 65536) lines += line;
  return std::jthread([=] {
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
    const int end = open(pipe.c_str(), O_WRONLY);
    while (write(end, lines.data(), lines.size()) > 0) {
    }
    close(end);
  });
}

class UserFiles : public testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(mkfifo(fifo.c_str(), 0600), 0); }

  const ScratchDirectory scratch;
  const fs::path file = scratch / "file";
  const fs::path fifo = scratch / "fifo";
  const Array pair = array({1.5, 2.0});
};

// ---- Replacing a file

TEST_F(UserFiles, ProcessesWithOneIdSaveSideBySide) {
  const auto enter_container = [] { return unshare(CLONE_NEWUSER | CLONE_NEWPID) == 0; };
  if (!Child([&] { _exit(enter_container() ? 0 : 1); }).passed())
    GTEST_SKIP() << "namespaces are not allowed";
  const auto keep_saving = [&](std::int64_t value) {
    ASSERT_TRUE(enter_container());
    const Child first_process([&] {
      ASSERT_EQ(getpid(), 1);
      const DeviceScope scope(Device::cpu());
      const std::vector<std::int64_t> values(1'000'000, value);
      const fs::path own = scratch / std::to_string(value);
      for (int round = 0; round < 5; ++round) {
        savetxt(own, array(values));
        ASSERT_EQ(fs::file_size(own), (std::to_string(value).size() + 1) * values.size());
      }
    });
    EXPECT_TRUE(first_process.passed());
  };
  const Child one([&] { keep_saving(1); });
  const Child other([&] { keep_saving(22); });
  EXPECT_TRUE(one.passed());
  EXPECT_TRUE(other.passed());
}

TEST_F(UserFiles, ANewFileFollowsTheUmask) {
  const mode_t usual = umask(027);
  save(file, pair);
  umask(usual);
  EXPECT_EQ(fs::status(file).permissions(), fs::perms(0640));
}

TEST_F(UserFiles, AReplacedFileKeepsItsOwner) {
  save(file, pair);
  if (chown(file.c_str(), 1234, 5678) != 0) GTEST_SKIP() << "only root can give a file away";
  fs::permissions(file, fs::perms(0664));
  save(file, pair);
  struct stat status {};
  ASSERT_EQ(stat(file.c_str(), &status), 0);
  EXPECT_EQ(std::tuple(status.st_uid, status.st_gid, status.st_mode & ALLPERMS),
            std::tuple(1234, 5678, 0664));
}

TEST_F(UserFiles, AReplacedFileKeepsItsAcl) {
  // user::rw- user:1234:rw- group::--- mask::rw- other::---
  const std::string acl =
      "\2\0\0\0\1\0\6\0\xff\xff\xff\xff\2\0\6\0\xd2\4\0\0\4\0\0\0\xff\xff\xff\xff"
      "\x10\0\6\0\xff\xff\xff\xff\x20\0\0\0\xff\xff\xff\xff"s;
  const char* name = "system.posix_acl_access";
  save(file, pair);
  if (setxattr(file.c_str(), name, acl.data(), acl.size(), 0) != 0)
    GTEST_SKIP() << "the file system has no ACLs";
  save(file, pair);
  std::string kept(acl.size(), '\0');
  getxattr(file.c_str(), name, kept.data(), kept.size());
  EXPECT_EQ(kept, acl);
}

TEST_F(UserFiles, LinksLeadToAFileThatDoesNotExistYet) {
  fs::create_directory(scratch / "folder");
  fs::create_symlink("../file", scratch / "folder/inner");
  fs::create_symlink("folder/inner", scratch / "outer");
  save(scratch / "outer", pair);
  EXPECT_TRUE(fs::is_symlink(scratch / "outer"));
  expect_values(load(file), {1.5, 2});

  fs::create_symlink("loop", scratch / "loop");
  expect_error_with<IoError>([&] { save(scratch / "loop", pair); }, {"Too many levels"});
}

TEST_F(UserFiles, AnotherHardLinkKeepsTheOldContents) {
  save(file, pair);
  fs::create_hard_link(file, scratch / "snapshot");
  save(file, array({3}));
  expect_values(load(file), {3});
  expect_values(load(scratch / "snapshot"), {1.5, 2});
}

// ---- Descriptors

TEST_F(UserFiles, TheStandardOutputIsWrittenThroughInOrder) {
  const fs::path link = scratch / "link";
  fs::create_symlink("/dev/stdout", link);
  for (const fs::path& path : std::vector<fs::path>{"/dev/stdout", "/dev/fd/1", "/proc/self/fd/1",
                                                    "/proc/thread-self/fd/1", link}) {
    for (const int flags : {O_TRUNC, O_APPEND}) {
      write_contents(file, "old\n");
      {
        const Redirection redirection(STDOUT_FILENO, file, flags);
        std::cout << "before ";
        std::printf("it ");
        savetxt(path, pair);
        savetxt(path, array({7}));
        std::cout << "after";
      }
      EXPECT_EQ(file_contents(file),
                (flags == O_APPEND ? "old\n"s : "") + "before it 1.5\n2.0\n7\nafter")
          << path;
    }
  }
}

TEST_F(UserFiles, EveryFormatIsWrittenThroughADescriptor) {
  for (const FileFormat& format : file_formats) {
    for (const int flags : {O_TRUNC, O_APPEND}) {
      write_contents(file, "");
      {
        const Redirection redirection(STDERR_FILENO, file, flags);
        std::fputs("<", stderr);
        format.save("/dev/stderr", pair);
        std::fputs(">", stderr);
      }
      const std::string all = file_contents(file);
      ASSERT_TRUE(all.starts_with('<') && all.ends_with('>'));
      write_contents(file, all.substr(1, all.size() - 2));
      expect_values(format.load(file), {1.5, 2});
    }
  }
}

TEST_F(UserFiles, ASaveReplacesWhatAnotherDescriptorsFileHolds) {
  for (const int descriptor :
       {memfd_create("array", 0), open(file.c_str(), O_RDWR | O_CREAT, 0600)}) {
    for (const FileFormat& format : file_formats) {
      for (const std::string folder : {"/proc/self/fd/", "/dev/fd/"}) {
        const fs::path path = folder + std::to_string(descriptor);
        format.save(path, arange(100));
        format.save(path, pair);
        expect_values(format.load(path), {1.5, 2});
      }
    }
    close(descriptor);
  }
}

TEST_F(UserFiles, ALogIsWrittenThroughUnderAnyNumber) {
  write_contents(file, "old\n");
  const int log = open(file.c_str(), O_WRONLY | O_APPEND);
  savetxt(fmt::format("/dev/fd/{}", log), array({7}));
  close(log);
  EXPECT_EQ(file_contents(file), "old\n7\n");
  {
    const Redirection redirection(STDOUT_FILENO, file, O_TRUNC);
    const int copy = dup(STDOUT_FILENO);
    std::cout << "before ";
    savetxt(fmt::format("/dev/fd/{}", copy), array({7}));
    close(copy);
  }
  EXPECT_EQ(file_contents(file), "before 7\n");
}

TEST_F(UserFiles, ADescriptorForReadingIsNotOverwritten) {
  write_contents(file, "input");
  const int input = open(file.c_str(), O_RDONLY);
  expect_error_with<IoError>([&] { savetxt(fmt::format("/dev/fd/{}", input), pair); },
                             {"Bad file descriptor"});
  close(input);
  EXPECT_EQ(file_contents(file), "input");
}

TEST_F(UserFiles, ASocketThatDoesNotBlockGetsEverything) {
  std::array<int, 2> ends{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  std::int64_t received = 0;
  std::jthread reader([&] {
    std::this_thread::sleep_for(50ms);
    std::array<char, 4096> buffer;
    for (ssize_t count = 0; (count = read(ends[1], buffer.data(), buffer.size())) > 0;)
      received += count;
  });
  EXPECT_NO_THROW(save(fmt::format("/dev/fd/{}", ends[0]), array(std::vector<double>(250'000))));
  close(ends[0]);
  reader.join();
  close(ends[1]);
  EXPECT_EQ(received, 128 + 2'000'000);
}

// ---- Pipes and devices

TEST_F(UserFiles, SignalsDoNotStopALoadFromAPipe) {
  for (const FileFormat& format : file_formats) {
    format.save(file, pair);
    const std::jthread writer([&] {
      std::this_thread::sleep_for(30ms);
      std::ofstream end(fifo);
      std::this_thread::sleep_for(30ms);
      end << file_contents(file);
    });
    EXPECT_NO_THROW({
      const Interruptions interruptions;
      expect_values(format.load(fifo), {1.5, 2});
    });
    ASSERT_FALSE(HasFailure()) << file_contents(fifo);  // It lets the writer finish.
  }
}

TEST_F(UserFiles, SignalsDoNotStopASaveToAPipe) {
  const std::vector<double> values(50'000, 1.5);
  for (const FileFormat& format : file_formats) {
    {
      const std::jthread reader([&] {
        std::this_thread::sleep_for(30ms);
        const std::ifstream end(fifo);
        std::this_thread::sleep_for(30ms);
        std::ofstream(file) << end.rdbuf();
      });
      EXPECT_NO_THROW({
        const Interruptions interruptions;
        format.save(fifo, array(values));
      });
      if (HasFailure()) return write_contents(fifo, "");  // The reader would wait for ever.
    }
    EXPECT_EQ(format.load(file).to_vector<double>(), values);
  }
}

TEST_F(UserFiles, WhatNeverEndsIsRefusedAtOnce) {
  write_contents(file, "1 2\n");
  fs::resize_file(file, std::int64_t{1} << 36);  // A hole takes no space.
  for (const fs::path& path : {fs::path("/dev/zero"), fs::path("/dev/urandom"), file}) {
    SCOPED_TRACE(path);
    const LittleAddressSpace limit;
    expect_error_with<IoError>([&] { load(path); }, {"it is not a .npy file"});
    expect_error_with<IoError>([&] { load_npz(path); }, {"it is not a .npz file"});
    expect_error_with<IoError>([&] { load_safetensors(path); }, {": its header "});
    expect_error_with<IoError>([&] { loadtxt(path); }, {": line "});
  }
  const std::jthread yes = repeat_into(fifo, "y\n");
  const LittleAddressSpace limit;
  expect_error_with<IoError>([&] { loadtxt(fifo); }, {"its first 4194304 bytes hold no number"});
}

TEST_F(UserFiles, ATableThatNeverEndsIsRefusedWhenMemoryDoes) {
  if (is_sanitized()) GTEST_SKIP() << "a sanitizer needs all the address space";
  const std::jthread rows = repeat_into(fifo, "1 2\n");
  const LittleAddressSpace limit;
  expect_error_with<IoError>([&] { loadtxt(fifo); }, {"it does not fit in the host's memory"});
}

}  // namespace
}  // namespace ingot::test
