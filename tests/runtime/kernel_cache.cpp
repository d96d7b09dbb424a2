// The kernel caches in memory and on disk, with a compiler that only pretends.
#include "runtime/cache/kernel_cache.hpp"

#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <latch>

#include "runtime/os/fork.hpp"
#include "runtime/os/subprocess.hpp"
#include "runtime/os/thread_pool.hpp"
#include "runtime/statistics.hpp"
#include "runtime/support.hpp"

namespace ingot::runtime {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::IsEmpty;
using testing::SizeIs;

constexpr uid_t nobody = 65534;

struct FakeCompiler final : Compiler {
  std::string target() const override { return target_name; }
  bool can_run(std::string_view other) const override { return other <= target_name; }
  std::string options() const override { return flags; }
  std::string identity() const override { return version; }

  CompiledCode compile(const codegen::Source& source) const override {
    if (version.empty()) throw CompileError("no compiler");
    during_compile();
    ++compiles;
    return {.binary = source.text + " for " + target_name, .ptx = "ptx"};
  }

  std::string target_name = "v2";
  std::string flags = "-O3";
  std::string version = "1";
  std::function<void()> during_compile = [] {};
  mutable std::atomic<int> compiles = 0;
};

struct FakeKernel final : LoadedKernel {
  explicit FakeKernel(std::string code) : binary(std::move(code)) {}
  std::string binary;
};

KernelCache::Kernel load_fake(const CacheEntry& entry) {
  return std::make_shared<FakeKernel>(entry.code.binary);
}

std::string binary_of(const KernelCache::Kernel& kernel) {
  return static_cast<const FakeKernel&>(*kernel).binary;
}

codegen::Source source(const std::string& text) { return {"name", text, "description"}; }

class Caches : public testing::Test {
 protected:
  /// Loads a kernel as a new process would, and returns whether that took a compile.
  bool compiles(const std::string& text) {
    DiskCache disk(folder, capacity);
    KernelCache cache(compiler, load_fake, disk);
    const int before = compiler.compiles;
    EXPECT_THAT(binary_of(load_one(cache, source(text))), testing::StartsWith(text + " for "));
    return compiler.compiles != before;
  }

  std::vector<fs::path> files() const { return {fs::directory_iterator(folder), {}}; }

  void age_files(std::chrono::minutes age) const {
    for (const fs::path& file : files()) fs::last_write_time(file, fs::last_write_time(file) - age);
  }

  const ScratchFolder scratch;
  std::string folder = scratch.path("a folder/with \"quotes\", 'more' & $(signs)");
  int64_t capacity = 1 << 20;
  FakeCompiler compiler;
  DiskCache no_disk{"", 0};
};

TEST_F(Caches, RacingThreadsShareOneCompile) {
  compiler.during_compile = [] { std::this_thread::sleep_for(20ms); };
  KernelCache cache(compiler, load_fake, no_disk);
  const std::array sources{source("a"), source("b")};
  std::array<KernelCache::Kernel, 8> kernels;
  on_threads(8, [&](int thread) {
    // Opposite orders would deadlock if a thread waited before it compiled its own claims.
    const std::array wanted{&sources[thread % 2], &sources[1 - thread % 2], &sources[0]};
    kernels[thread] = cache.load(wanted).back();
  });
  EXPECT_EQ(compiler.compiles, 2);
  EXPECT_THAT(kernels, testing::Each(kernels[0]));
}

TEST_F(Caches, ACallsMissesCompileSideBySide) {
  if (thread_count() < 2) GTEST_SKIP() << "There is one thread.";
  std::atomic<int> started = 0;
  compiler.during_compile = [&] {
    ++started;
    for (int wait = 0; wait < 10'000 && started < 2; ++wait) std::this_thread::sleep_for(1ms);
    EXPECT_EQ(started, 2);
  };
  KernelCache cache(compiler, load_fake, no_disk);
  const std::array sources{source("a"), source("b")};
  EXPECT_EQ(binary_of(cache.load(std::array{&sources[0], &sources[1]})[1]), "b for v2");
}

TEST_F(Caches, AFailureIsNotRemembered) {
  KernelCache cache(compiler, load_fake, no_disk);
  compiler.version = "";
  EXPECT_THAT([&] { load_one(cache, source("a")); }, throws<CompileError>("no compiler"));
  compiler.version = "1";
  EXPECT_EQ(binary_of(load_one(cache, source("a"))), "a for v2");
}

TEST_F(Caches, MemoryKeepsTheMostRecentAndWhatIsInUse) {
  KernelCache cache(compiler, load_fake, no_disk, 2);
  const auto held = load_one(cache, source("held"));
  const std::weak_ptr reused = load_one(cache, source("reused"));
  const std::weak_ptr dropped = load_one(cache, source("dropped"));
  load_one(cache, source("reused"));
  load_one(cache, source("new"));
  EXPECT_TRUE(dropped.expired());
  EXPECT_FALSE(reused.expired());
  EXPECT_EQ(held.use_count(), 1);
}

TEST_F(Caches, AForkWaitsForACompileWhateverLocksThatTakes) {
  // In a child, so that a deadlock ends.
  const Child parent([&] {
    std::latch compiling(1);
    ForkSafeMutex<> mutex;  // As when loading a kernel must first empty a GPU's pool.
    compiler.during_compile = [&] {
      compiling.count_down();
      std::this_thread::sleep_for(100ms);
      const std::lock_guard guard(mutex);
    };
    KernelCache cache(compiler, load_fake, no_disk);
    const auto load = [&] {
      EXPECT_EQ(binary_of(load_one(cache, source("a"))), "a for v2");
      EXPECT_EQ(compiler.compiles, 1);
    };
    const std::jthread loader(load);
    compiling.wait();
    EXPECT_TRUE(Child(load).passed());
  });
  EXPECT_TRUE(parent.passed());
}

TEST_F(Caches, ASecondRunCompilesNothing) {
  const int64_t compiled = statistics.compiles.total();
  const int64_t hits = statistics.disk_hits.total();
  EXPECT_TRUE(compiles("a"));
  EXPECT_FALSE(compiles("a"));
  EXPECT_EQ(statistics.compiles.total() - compiled, 1);
  EXPECT_EQ(statistics.disk_hits.total() - hits, 1);
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
}

TEST_F(Caches, AnEntryDescribesItself) {
  compiler.during_compile = [] { std::this_thread::sleep_for(2ms); };
  compiles("a\n\nb");
  const CacheEntry entry = parse_cache_entry(read_file(files().at(0)).value()).value();
  const auto& [kernel, options, target, version] = entry.recipe;
  EXPECT_THAT((std::array{kernel.name, kernel.text, kernel.description, options, target, version,
                          entry.code.ptx}),
              testing::ElementsAre("name", "a\n\nb", "description", "-O3", "v2", "1", "ptx"));
  EXPECT_GE(entry.compile_time, 2ms);
}

TEST_F(Caches, TheKeyHasSourceOptionsTargetAndCompiler) {
  compiles("a");
  EXPECT_TRUE(compiles("b"));
  for (std::string* part : {&compiler.flags, &compiler.target_name, &compiler.version}) {
    *part += "+";
    EXPECT_TRUE(compiles("a")) << *part;
    part->pop_back();
    EXPECT_FALSE(compiles("a")) << *part;
  }
}

TEST_F(Caches, WithNoCompilerAnyEntryThatCanRunIsUsed) {
  compiles("a");
  compiler.version = "";
  EXPECT_FALSE(compiles("a"));
  compiler.target_name = "v3";
  EXPECT_FALSE(compiles("a"));
  EXPECT_THROW(compiles("b"), CompileError);
  compiler.target_name = "v1";
  EXPECT_THROW(compiles("a"), CompileError);
}

TEST_F(Caches, EveryTruncationAndAlteredByteIsNoticed) {
  compiles("a");
  const std::string whole = read_file(files().at(0)).value();
  for (size_t position = 0; position < whole.size(); ++position) {
    std::string altered = whole;
    altered[position] ^= 1;
    EXPECT_FALSE(parse_cache_entry(altered)) << position;
    EXPECT_FALSE(parse_cache_entry(whole.substr(0, position))) << position;
  }
}

TEST_F(Caches, ABadEntryIsReplaced) {
  compiles("b");
  const std::string of_another_kernel = read_file(files().at(0)).value();
  fs::remove_all(folder);
  compiles("a");
  const fs::path file = files().at(0);
  const std::string whole = read_file(file).value();
  for (const std::string& damaged :
       {std::string(), whole.substr(0, whole.size() / 2), whole + "x", of_another_kernel}) {
    ASSERT_TRUE(write_file(file, damaged));
    EXPECT_TRUE(compiles("a"));
    EXPECT_FALSE(compiles("a"));
  }
}

TEST_F(Caches, AnEntryThatDoesNotLoadIsCompiledAgain) {
  compiles("a");
  DiskCache disk(folder, capacity);
  const auto picky = [&](const CacheEntry& entry) {
    if (compiler.compiles == 1) throw DeviceError("too new");
    return load_fake(entry);
  };
  KernelCache cache(compiler, picky, disk);
  EXPECT_EQ(binary_of(load_one(cache, source("a"))), "a for v2");
}

TEST_F(Caches, WhatOthersCanWriteIsNotTrusted) {
  compiles("a");
  for (const fs::perms permission : {fs::perms::group_write, fs::perms::others_write}) {
    fs::permissions(folder, permission, fs::perm_options::add);
    EXPECT_TRUE(compiles("a"));
    EXPECT_TRUE(compiles("b"));
    EXPECT_THAT(files(), SizeIs(1));
    fs::permissions(folder, permission, fs::perm_options::remove);
    EXPECT_FALSE(compiles("a"));

    fs::permissions(files().at(0), permission, fs::perm_options::add);
    EXPECT_TRUE(compiles("a"));
  }
}

TEST_F(Caches, AnotherUsersFolderIsNotTrusted) {
  compiles("a");
  if (geteuid() != 0 || chown(folder.c_str(), nobody, nobody) != 0) {
    GTEST_SKIP() << "Only root can give a folder away.";
  }
  EXPECT_TRUE(compiles("a"));
}

TEST_F(Caches, AReadOnlyFolderStillServes) {
  const Child child([&] {
    // No folder is read-only to root.
    ASSERT_TRUE(geteuid() != 0 || seteuid(nobody) == 0);
    const ScratchFolder own;
    folder = own.path("cache");
    compiles("a");
    fs::permissions(folder, fs::perms::owner_write, fs::perm_options::remove);
    EXPECT_FALSE(compiles("a"));
    EXPECT_TRUE(compiles("b"));
    EXPECT_TRUE(compiles("b"));
    fs::permissions(folder, fs::perms::owner_write, fs::perm_options::add);
  });
  EXPECT_TRUE(child.passed());
}

TEST_F(Caches, AFolderThatCannotBeMadeCostsOnlyCompiles) {
  scratch.write("file", "");
  folder = scratch.path("file/cache");
  EXPECT_TRUE(compiles("a"));
  EXPECT_TRUE(compiles("a"));
}

TEST_F(Caches, AFailedWriteLeavesNothingBehind) {
  const Child child([&] {
    std::signal(SIGXFSZ, SIG_IGN);
    const rlimit tiny_files{20, 20};
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &tiny_files), 0);
    EXPECT_TRUE(compiles("a"));
  });
  EXPECT_TRUE(child.passed());
  EXPECT_THAT(files(), IsEmpty());
}

TEST_F(Caches, SixteenProcessesShareAnEmptyCache) {
  std::vector<Child> children;
  while (children.size() < 16) {
    children.emplace_back([&] {
      for (int kernel = 0; kernel < 20; ++kernel) compiles(std::to_string(kernel));
    });
  }
  for (const Child& child : children) EXPECT_TRUE(child.passed());
  EXPECT_THAT(files(), SizeIs(20));
  for (int kernel = 0; kernel < 20; ++kernel) EXPECT_FALSE(compiles(std::to_string(kernel)));
}

TEST_F(Caches, TheLeastRecentlyUsedEntryGoesFirst) {
  const auto kernel = [](char letter) { return std::string(1000, letter); };
  for (const char letter : {'a', 'b', 'c', 'a'}) {
    compiles(kernel(letter));
    age_files(1min);
  }
  capacity = static_cast<int64_t>(fs::file_size(files().at(0))) * 7 / 2;
  compiles(kernel('d'));
  for (const char letter : {'a', 'c', 'd'}) EXPECT_FALSE(compiles(kernel(letter))) << letter;
  EXPECT_TRUE(compiles(kernel('b')));
}

TEST_F(Caches, OneProcessNeverOverfillsTheFolder) {
  DiskCache disk(folder, 10'000);
  KernelCache cache(compiler, load_fake, disk);
  int64_t total = 0;
  for (int kernel = 0; kernel < 200; ++kernel) {
    load_one(cache, source(std::to_string(kernel)));
    total = 0;
    for (const DiskCache::Listing& entry : disk.list()) total += entry.bytes;
    ASSERT_LE(total, 10'000);
  }
  EXPECT_GT(total, 9000);
}

TEST_F(Caches, PruningRemovesOnlyIngotsFilesAndNoLiveDraft) {
  compiles("a");
  const std::string stem = folder + "/0123456789abcdef-0123456789abcde";
  const std::array kept{folder + "/notes.kernel", stem + "g.kernel", stem + "1.draft"};
  for (const std::string& path : {kept[0], kept[1], stem + "0.draft"}) {
    ASSERT_TRUE(write_file(path, "text"));
  }
  age_files(2h);
  ASSERT_TRUE(write_file(kept[2], "text"));
  DiskCache(folder, capacity).prune(0);
  EXPECT_THAT(files(), testing::UnorderedElementsAreArray(kept));
}

TEST(CacheFolder, FollowsTheEnvironment) {
  const auto folder_for = [](const char* own, const char* caches, const char* home) {
    const ScopedVariable first("INGOT_CACHE_DIR", own);
    const ScopedVariable second("XDG_CACHE_HOME", caches);
    const ScopedVariable third("HOME", home);
    return DiskCache::from_environment().folder();
  };
  EXPECT_EQ(folder_for("/own", "/caches", "/home"), "/own");
  EXPECT_EQ(folder_for("own", "", ""), fs::current_path() / "own");
  EXPECT_EQ(folder_for("", "/caches", "/home"), "/caches/ingot");
  EXPECT_EQ(folder_for("", "relative", "/home"), "/home/.cache/ingot");
  EXPECT_EQ(folder_for("", "", ""), "");

  const ScopedVariable size("INGOT_CACHE_SIZE", "lots");
  EXPECT_THAT(DiskCache::from_environment,
              throws<ValueError>("INGOT_CACHE_SIZE: 'lots' is not a size"));
}

}  // namespace
}  // namespace ingot::runtime
