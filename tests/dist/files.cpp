// One .npy file for all ranks.
#include <fstream>

#include "dist/job.hpp"
#include "sharded_checks.hpp"
#include "support/files.hpp"

namespace ingot::test {
namespace {

/// Rank 0's scratch folder serves them all.
class ShardedFiles : public testing::Test {
 protected:
  void SetUp() override {
    std::string shared = scratch_.path();
    dist::job().ranks().broadcast(shared);
    folder = shared;
    file = folder / "a.npy";
  }
  void TearDown() override { MPI_Barrier(MPI_COMM_WORLD); }

  static void on_rank_zero(const std::function<void()>& action) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (dist::rank() == 0) action();
    MPI_Barrier(MPI_COMM_WORLD);
  }

  std::filesystem::path folder;
  std::filesystem::path file;

 private:
  ScratchDirectory scratch_;
};

/// Of this thread's system calls, by the kernel's count; -1 if that is not kept.
int64_t io_bytes(std::string_view counter) {
  std::ifstream counters("/proc/thread-self/io");
  std::string name;
  for (int64_t count = 0; counters >> name >> count;) {
    if (name == counter) return count;
  }
  return -1;
}

TEST_F(ShardedFiles, AreTheFilesOfOneDevice) {
  for (const Shape& shape : {Shape{7, 2, 5}, Shape{3, 0, 2}}) {
    const Array a = jumbled(shape);
    on_rank_zero([&] { save(folder / "plain.npy", a); });
    for (const int axis : {0, 1, 2}) {
      const ShardedArray loaded = dist::load(folder / "plain.npy", axis);
      EXPECT_EQ(loaded.axis(), axis);
      expect_same(loaded, a);
      dist::save(file, loaded);
      EXPECT_EQ(file_contents(file), file_contents(folder / "plain.npy"));
    }
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 2);
  }
}

TEST_F(ShardedFiles, TakeViewsAndReplicatedArrays) {
  const Array a = jumbled({7, 5});
  save(file, dist::shard(a).eval()(slice(_, _, -2)).T());
  expect_same(load(file), a(slice(_, _, -2)).T());
  save(file, dist::shard(a)(6, 1));
  expect_same(load(file), a(6, 1));
  save(file, ShardedArray(a));
  expect_same(load(file), a);
}

TEST_F(ShardedFiles, MayBeColumnMajorAndBigEndian) {
  on_rank_zero([&] {
    const std::string header = "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\n";
    std::string bytes =
        std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header;
    for (const char value : {0, 3, 1, 4, 2, 5}) bytes += {'\0', value};
    write_contents(file, bytes);
  });
  for (const int axis : {0, 1}) expect_same(dist::load(file, axis), counting({2, 3}, int16));
}

TEST_F(ShardedFiles, EachRankTouchesOnlyItsOwnPart) {
  if (io_bytes("rchar:") < 0) GTEST_SKIP() << "this kernel does not count a thread's bytes";
  // For the header, and the counters themselves.
  constexpr int64_t slack = 1024;
  for (const int axis : {0, 1}) {
    const ShardedArray s = dist::shard(counting({120, 120}, float64), axis).eval();
    const int64_t own = s.local().size() * 8;
    const int64_t written = io_bytes("wchar:");
    EXPECT_EQ(bytes_sent_by([&] { save(file, s); }), 0);
    EXPECT_NEAR(io_bytes("wchar:") - written, own, slack);
    const int64_t read = io_bytes("rchar:");
    EXPECT_EQ(bytes_sent_by([&] { dist::load(file, axis); }), 0);
    EXPECT_NEAR(io_bytes("rchar:") - read, own, slack);
  }
}

TEST_F(ShardedFiles, AFailureIsThrownOnEveryRank) {
  const ShardedArray s = dist::shard(counting({12})).eval();
  expect_error<IoError>([&] { dist::load(file); },
                        "dist::load: '" + file.string() + "': No such file or directory");
  expect_error_with<IoError>([&] { save(folder / "no/a.npy", s); }, {"save: ", "No such file"});
  expect_error<IoError>([&] { save(folder, s); },
                        "save: '" + folder.string() + "': the ranks can share only a regular file");
  std::FILE* output = std::tmpfile();
  expect_error_with<IoError>([&] { save("/dev/fd/" + std::to_string(fileno(output)), s); },
                             {"only a regular file"});
  std::fclose(output);
  expect_error_with<TypeError>([&] { save(file, s.astype(bfloat16)); }, {"cannot hold bfloat16"});

  // Only rank 0 divides by zero, and the old file stays.
  save(file, s);
  expect_error_with<ZeroDivisionError>([&] { save(file, floor_divide(12, s)); }, {"zero"});
  expect_same(dist::load(file), counting({12}));
  expect_error_with<IndexError>([&] { dist::load(file, 1); }, {"dist::load: axis 1"});

  on_rank_zero([&] {
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 1);
    std::filesystem::resize_file(file, std::filesystem::file_size(file) - 1);
  });
  expect_error_with<IoError>([&] { dist::load(file); }, {"it is truncated"});
}

}  // namespace
}  // namespace ingot::test
