// Archives of arrays, against NumPy.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <filesystem>
#include <ingot/ingot.hpp>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "support/data.hpp"
#include "support/environment.hpp"
#include "support/expect.hpp"
#include "support/files.hpp"
#include "support/saving.hpp"

namespace ingot::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::ElementsAre;
using testing::Key;

using Members = std::map<std::string, Array>;

void append_values(std::vector<Array>& list, const Members& arrays) {
  for (const auto& named : arrays) list.push_back(named.second);
}

class Archives : public testing::Test {
 protected:
  /// An archive of one member, x.npy, of 152 bytes.
  std::string small_archive(bool compress = false) const {
    save_npz(file, {{"x", counting({2, 3})}}, {.compress = compress});
    return file_contents(file);
  }

  /// With `bytes` written `offset` bytes into the first record that has this signature.
  static std::string patched(std::string archive, const std::string& signature, std::size_t offset,
                             const std::string& bytes) {
    return archive.replace(archive.find(signature) + offset, bytes.size(), bytes);
  }

  void expect_refused(const std::string& bytes, const std::string& cause,
                      Caller caller = Caller()) const {
    write_contents(file, bytes);
    expect_error<IoError>([&] { load_npz(file); }, "load_npz: '" + file.string() + "': " + cause,
                          caller);
  }

  void expect_refused_with(const std::string& bytes, const std::string& part,
                           Caller caller = Caller()) const {
    write_contents(file, bytes);
    expect_error_with<IoError>([&] { load_npz(file); }, {part}, caller);
  }

  const ScratchDirectory scratch;
  const fs::path file = scratch / "arrays.npz";
  const std::string header = "PK\3\4";
  const std::string entry = "PK\1\2";
  const std::string end = "PK\5\6";
};

// ---- load_npz

TEST_F(Archives, PublicOnesLoadAsInNumpy) {
  const fs::path directory = shared_data_directory() / "npy";
  if (!fs::exists(directory)) GTEST_SKIP() << directory << " is absent";
  const std::vector<fs::path> paths = files_in(directory, ".npz");
  std::vector<Array> loaded;
  for (const fs::path& path : paths) append_values(loaded, load_npz(path));
  ASSERT_GE(loaded.size(), 4);
  expect_numpy_finds(loaded, paths);
}

TEST_F(Archives, EveryLayoutThatPythonWritesLoads) {
  run_python("numpy_side/archives.py", {scratch.path()});
  const std::vector<fs::path> paths = files_in(scratch.path(), ".npz");
  ASSERT_EQ(paths.size(), 6);
  for (const fs::path& path : paths) {
    SCOPED_TRACE(path.stem());
    const Members arrays = load_npz(path);
    ASSERT_THAT(arrays, ElementsAre(Key("empty"), Key("folder/größe"), Key("scalar")));
    expect_array(arrays.at("empty"), {0, 3}, {});
    expect_array(arrays.at("folder/größe"), {3, 2}, {0, 3, 1, 4, 2, 5});
    EXPECT_EQ(arrays.at("scalar").item<std::complex<float>>(), std::complex<float>(1, -2));
  }
}

/// Release ae18668 wrote them with its own code: to a file, deflated, and to a pipe.
TEST_F(Archives, ThoseOfTheFirstReleaseLoad) {
  const std::vector<fs::path> paths = files_in(source_directory() / "tests/archives", ".npz");
  ASSERT_EQ(paths.size(), 3);
  for (const fs::path& path : paths) {
    SCOPED_TRACE(path.stem());
    const Members arrays = load_npz(path);
    ASSERT_THAT(arrays, ElementsAre(Key(""), Key("a\\b\x1f"), Key("gro\u0308ße/2")));
    expect_array(arrays.at(""), {2, 3}, {0, 1, 2, 3, 4, 5});
    expect_array(arrays.at("a\\b\x1f"), {0, 3}, {});
    expect_values(arrays.at("gro\u0308ße/2"), {1.5, -2});

    save_npz(file, arrays);
    EXPECT_THAT(load_npz(file), ElementsAre(Key(""), Key("a\\b\x1f"), Key("gro\u0308ße/2")));
  }
}

TEST_F(Archives, MembersThatAreNoArraysAreLeftOut) {
  run_python("numpy_side/archives.py", {scratch.path()});
  const Members arrays = load_npz(scratch / "annotated.zip");
  ASSERT_THAT(arrays, ElementsAre(Key("a"), Key("bare")));
  expect_values(arrays.at("a"), {0, 1, 2});
  expect_values(arrays.at("bare"), {0, 1});
  expect_refused(file_contents(scratch / "documents.zip"), "none of its members is a .npy file");
}

TEST_F(Archives, MembersThatHoldNoNumbersAreLeftOut) {
  run_python("numpy_side/archives.py", {scratch.path()});
  const Members arrays = load_npz(scratch / "mixed.zip");
  ASSERT_THAT(arrays, ElementsAre(Key("a"), Key("z")));
  expect_values(arrays.at("a"), {0, 1, 2});
  expect_values(arrays.at("z"), {0, 1});
  expect_refused(file_contents(scratch / "strings.zip"),
                 "member 'name.npy': it holds strings ('<U3'), for which Ingot has no dtype");
}

TEST_F(Archives, OtherFilesAreRefused) {
  expect_error<IoError>([&] { load_npz(file); },
                        "load_npz: '" + file.string() + "': No such file or directory");
  expect_refused("", "it is not a .npz file");
  save(file, array({1}));
  expect_refused(file_contents(file), "it is not a .npz file; load reads .npy files");
}

TEST_F(Archives, ADamagedDirectoryIsRefusedWithItsCause) {
  const std::string whole = small_archive();
  const std::string zip64_locator = "PK\6\7" + std::string(16, '\xff');
  for (const std::string& bytes : {whole.substr(0, whole.size() - 1), patched(whole, end, 4, "\1"),
                                   patched(whole, end, 10, "\2"), patched(whole, end, 15, "\x7f"),
                                   patched(whole, entry, 28, "\x7f"), patched(whole, entry, 0, "Q"),
                                   zip64_locator + "PK\5\6" + std::string(18, '\0')}) {
    // The cause is in libzip's words, which differ between its versions.
    expect_refused_with(bytes, "': it is truncated, or its directory is damaged: ");
  }
}

TEST_F(Archives, TwoThatAreJoinedAreRefused) {
  const std::string cause = "it holds an archive after other data, as when two are joined";
  expect_refused(small_archive() + small_archive(true), cause);
  expect_refused(small_archive() + small_archive(), cause);
}

TEST_F(Archives, ANameMayBeInAUnicodePathField) {
  // Its id and size, its version, the CRC of the plain name, and the name.
  const std::string field = "up\x0b\0\1\x5a\xd2\xc2\x0b"s + "λ.npy";
  std::string bytes = small_archive();
  bytes.insert(bytes.find(entry) + 46 + "x.npy"s.size(), field);
  bytes[bytes.find(entry) + 30] += static_cast<char>(field.size());
  bytes[bytes.find(end) + 12] += static_cast<char>(field.size());
  write_contents(file, bytes);
  expect_values(load_npz(file).at("λ"), {0, 1, 2, 3, 4, 5});
}

TEST_F(Archives, ADamagedMemberIsRefusedWithItsCause) {
  const std::string whole = small_archive();
  const std::string member = "member 'x.npy': ";
  const std::string damaged = member + "it is damaged: ";
  expect_refused(patched(whole, "\x93NUMPY", 130, "\1"), damaged + "its CRC is wrong");
  expect_refused(patched(whole, "\x93NUMPY", 0, "n"), member + "it is not a .npy file");
  expect_refused(patched(whole, header, 30, "y"), damaged + "its header gives it another name");
  expect_refused_with(patched(whole, entry, 42, "\1"), damaged);
  expect_refused(patched(whole, entry, 8, "\1"), member + "it is encrypted");
  expect_refused(patched(whole, entry, 10, "\14"),
                 member + "it is compressed by method 12, and only deflate is supported");

  const std::string deflated = small_archive(true);
  expect_refused_with(patched(deflated, header, 35, "\7"), damaged);
  expect_refused_with(patched(deflated, entry, 24, "\xc8"), damaged);
}

TEST_F(Archives, AClaimBeyondTheFileIsRefusedBeforeAllocating) {
  const std::string whole = small_archive();
  const std::string deflated = small_archive(true);
  const std::int64_t peak = stats().peak_bytes;
  expect_refused(patched(whole, "(2, 3), }", 0, "(2, 30000000000)}"),
                 "member 'x.npy': it is truncated: 240000000000 bytes are needed for int32 "
                 "(2, 30000000000), and 24 are left");
  expect_refused(patched(whole, entry, 20, "\0\0\0\x70\0\0\0\x70"s),
                 "member 'x.npy': it is damaged: it overlaps another part of the file");
  expect_refused(
      patched(deflated, entry, 20, "\x40\0\0\0\0\0\0\x70"s),
      "member 'x.npy': it is damaged: 64 bytes cannot hold the 1879048192 that it claims");
  EXPECT_EQ(stats().peak_bytes, peak);
}

TEST_F(Archives, MembersMayNotShareBytes) {
  std::string twice = small_archive();
  const std::size_t start = twice.find(entry);
  const std::size_t size = twice.find(end) - start;
  twice.insert(start, twice.substr(start, size));
  expect_refused(patched(twice, end, 8, "\2\0\2\0"s + static_cast<char>(2 * size)),
                 "member 'x.npy': it is damaged: it overlaps another part of the file");
}

TEST_F(Archives, NoTruncationOrChangedByteIsMisread) {
  for (const bool compress : {false, true}) {
    const std::string whole = small_archive(compress);
    for (std::size_t position = 0; position < whole.size(); ++position) {
      SCOPED_TRACE(position);
      write_contents(file, whole.substr(0, position));
      EXPECT_THROW(load_npz(file), IoError);

      std::string changed = whole;
      changed[position] ^= 0x55;
      write_contents(file, changed);
      try {
        expect_array(load_npz(file).at("x"), {2, 3}, {0, 1, 2, 3, 4, 5});
      } catch (const IoError&) {
        // Only bytes that carry no meaning, such as a date, may change unnoticed.
      }
    }
  }
}

// ---- save_npz

TEST_F(Archives, NumpyReadsWhatIsSaved) {
  const Array table = counting({2, 3});
  Members arrays{{"", table.T()}, {"a.npy", table(1, 2)}, {"größe/2", zeros({0, 3})}};
  for (const Dtype dtype : all_dtypes) {
    if (dtype != bfloat16) arrays.emplace(to_string(dtype), counting({2, 3}, dtype));
  }
  const std::vector<fs::path> paths{scratch / "none.npz", file, scratch / "deflated.npz"};
  save_npz(paths[0], {});
  save_npz(paths[1], arrays);
  save_npz(paths[2], arrays, {.compress = true});
  EXPECT_LT(fs::file_size(paths[2]), fs::file_size(paths[1]));

  std::vector<Array> saved;
  append_values(saved, arrays);
  append_values(saved, arrays);
  expect_numpy_finds(saved, paths);

  std::vector<Array> reloaded;
  for (const fs::path& path : paths) append_values(reloaded, load_npz(path));
  ASSERT_EQ(reloaded.size(), saved.size());
  expect_numpy_finds(reloaded, paths);
  EXPECT_TRUE(load_npz(file).contains("a.npy"));
}

TEST_F(Archives, EqualArraysGiveEqualFilesAtAnyTime) {
  for (const bool compress : {false, true}) {
    const std::string first = small_archive(compress);
    EXPECT_EQ(first.substr(10, 4), "\0\0\x21\0"s);  // Midnight on 1 January 1980.
    const ScopedVariable zone("TZ", "XYZ-13");
    EXPECT_EQ(small_archive(compress), first);
  }
}

TEST_F(Archives, AnArrayMayHoldAnArchive) {
  const std::string inner = small_archive() + end + std::string(18, '\0');
  const std::vector<std::uint8_t> bytes(inner.begin(), inner.end());
  save_npz(file, {{"outer", array(bytes)}});
  EXPECT_EQ(load_npz(file).at("outer").to_vector<std::uint8_t>(), bytes);
}

TEST_F(Archives, LargeArraysPassInPieces) {
  std::vector<std::int64_t> values(600'000);
  for (std::size_t index = 0; index < values.size(); ++index) values[index] = index / 100;
  for (const bool compress : {false, true}) {
    save_npz(file, {{"large", array(values)}, {"small", array({7})}}, {.compress = compress});
    const Members arrays = load_npz(file);
    EXPECT_TRUE(arrays.at("large").to_vector<std::int64_t>() == values);
    expect_values(arrays.at("small"), {7});
  }
}

TEST_F(Archives, PassThroughPipes) {
  const fs::path pipe = scratch / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const Array sent = counting({2, 3});
  std::jthread writer([&] { save_npz(pipe, {{"x", sent}}); });
  write_contents(file, file_contents(pipe));
  writer.join();
  expect_numpy_finds({sent}, {file});

  writer = std::jthread([&] { write_contents(pipe, file_contents(file)); });
  expect_values(load_npz(pipe).at("x"), {0, 1, 2, 3, 4, 5});
}

TEST_F(Archives, AFailedSaveLeavesTheOldFileWhole) {
  const std::string old = small_archive();
  const std::string context = "save_npz: '" + file.string() + "': ";
  const Array large = array(std::vector<double>(10000));
  expect_error<IoError>(
      [&] {
        const FileSizeLimit limit(4096);
        save_npz(file, {{"x", large}});
      },
      context + "File too large");
  expect_error<IoError>(
      [&] {
        const FileSizeLimit limit(4096);
        save_npz("/dev/null", {{"x", large}});
      },
      "save_npz: '/dev/null': its temporary copy in TMPDIR: File too large");
  EXPECT_THROW(save_npz(file, {{"a", large}, {"b", floor_divide(array({1, 2}), array({1, 0}))}}),
               ZeroDivisionError);
  expect_error<TypeError>(
      [&] {
        save_npz(file, {{"a", large}, {"b", zeros(2, bfloat16)}});
      },
      context + "array 'b': .npy files cannot hold bfloat16; astype(float32) keeps every value");
  for (const std::string& name : {"a\0"s, "a\xff"s}) {
    expect_error<ValueError>(
        [&] {
          save_npz(file, {{name, large}});
        },
        context + "array 'a?': its name must be UTF-8 with no null character");
  }
  expect_error_with<ValueError>(
      [&] {
        save_npz(file, {{"é\1", large}});
      },
      {"a name beyond ASCII cannot have control characters"});
  expect_error<ValueError>(
      [&] {
        save_npz(file, {{std::string(65532, 'a'), large}});
      },
      context + "array '" + std::string(40, 'a') + "': its name has 65532 bytes, and 65531 fit");

  EXPECT_EQ(file_contents(file), old);
  EXPECT_TRUE(files_in(scratch.path(), ".tmp").empty());
}

}  // namespace
}  // namespace ingot::test
