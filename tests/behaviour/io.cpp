// Loading, saving and printing arrays, against NumPy.
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <complex>
#include <filesystem>
#include <fstream>
#include <ingot/fmt.hpp>
#include <ingot/ingot.hpp>
#include <ingot/ma.hpp>
#include <sstream>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

#include "support/data.hpp"
#include "support/expect.hpp"
#include "support/files.hpp"
#include "support/room.hpp"
#include "support/saving.hpp"

namespace ingot::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

/// A version 1.0 file.
std::string npy_bytes(const std::string& header, const std::string& elements = "") {
  return "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + elements;
}

std::string npy_header(const std::string& description, const std::string& shape) {
  return "{'descr': " + description + ", 'fortran_order': False, 'shape': " + shape + "}";
}

void expect_load_error(const fs::path& path, const std::string& cause, Caller caller = Caller()) {
  expect_error<IoError>([&] { load(path); }, "load: '" + path.string() + "': " + cause, caller);
}

class Files : public testing::Test {
 protected:
  Array load_bytes(const std::string& bytes) const {
    write_contents(file, bytes);
    return load(file);
  }

  void expect_refused(const std::string& bytes, const std::string& cause,
                      Caller caller = Caller()) const {
    write_contents(file, bytes);
    expect_load_error(file, cause, caller);
  }

  const ScratchDirectory scratch;
  const fs::path file = scratch / "array.npy";
};

class PublicFiles : public testing::Test {
 protected:
  void SetUp() override {
    if (!fs::exists(directory)) GTEST_SKIP() << directory << " is absent";
  }

  const fs::path directory = shared_data_directory() / "npy";
};

// ---- load

TEST_F(PublicFiles, LoadAsInNumpy) {
  std::vector<fs::path> paths = files_in(directory, ".npy");
  std::erase_if(paths,
                [](const fs::path& path) { return path.stem().string().starts_with("refuse_"); });
  ASSERT_GE(paths.size(), 16);
  std::vector<Array> arrays;
  for (const fs::path& path : paths) arrays.push_back(load(path));
  expect_numpy_finds(arrays, paths);
  EXPECT_EQ(load(directory / "fortran_i2.npy").strides(), Shape({1, 2}));
}

TEST_F(PublicFiles, AreRefusedWithTheirCause) {
  expect_load_error(directory / "refuse_records.npy",
                    "it holds records, and Ingot has no structured dtypes");
  expect_load_error(directory / "refuse_strings.npy",
                    "it holds strings ('<U2'), for which Ingot has no dtype");
  expect_load_error(directory / "refuse_truncated.npy",
                    "it is truncated: 48 bytes are needed for float64 (2, 3), and 43 are left");
  expect_load_error(directory / "stored.npz", "it is not a .npy file; load_npz reads archives");
}

TEST_F(Files, HeadersMayBeSpelledAnyWayThatPythonReads) {
  const std::string header = "{ \"shape\":(2 ,1,) ,\n'fortran_order' :True,'descr':'>i2' }  \n";
  expect_array(load_bytes(npy_bytes(header, "\1\2\xff\xfe")), {2, 1}, {258, -2});
  expect_array(load_bytes(npy_bytes(npy_header("'u1'", "()"), "\7 and more")), {}, {7});
}

TEST_F(Files, AnyByteButZeroIsTrue) {
  const Array flags = load_bytes(npy_bytes(npy_header("'|b1'", "(3,)"), "\0\2\xff"s));
  expect_values(flags.astype(int32), {0, 1, 1});
}

TEST_F(Files, AMissingFileOrADirectoryIsRefused) {
  expect_load_error(file, "No such file or directory");
  expect_load_error(scratch.path(), "Is a directory");
}

TEST_F(Files, AClaimBeyondTheFileIsRefusedBeforeAllocating) {
  expect_refused(npy_bytes(npy_header("'<f8'", "(1000000000000000,)"), "12345678"),
                 "it is truncated: 8000000000000000 bytes are needed for float64 "
                 "(1000000000000000,), and 8 are left");
  expect_refused("\x93NUMPY\2\0\xff\xff\xff\xff{}"s,
                 "it is truncated: 4294967295 bytes are needed for the header, and 2 are left");
  expect_refused(npy_bytes(npy_header("'<f8'", "(1099511627776, 1099511627776)")),
                 "shape (1099511627776, 1099511627776) of float64 has too many elements");
}

TEST_F(Files, EveryTruncationIsAnIoError) {
  const std::string whole = npy_bytes(npy_header("'<i2'", "(2,)"), "abcd");
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THROW(load_bytes(whole.substr(0, size)), IoError) << size;
  }
  EXPECT_EQ(load_bytes(whole).shape(), Shape(2));
}

TEST_F(Files, MalformedHeadersAreRefusedWithTheirCause) {
  expect_refused("1,2,3\n4,5,6\n", "it is not a .npy file");
  expect_refused("PK\3\4 and more", "it is not a .npy file; load_npz reads archives");
  expect_refused("\x93NUMPY\4\0"s, "its format version is 4.0, not 1.0, 2.0 or 3.0");
  const std::vector<std::pair<std::string, std::string>> causes{
      {"{}", "its header lacks 'descr'"},
      {"{'descr': '<f4'}", "its header lacks 'fortran_order'"},
      {"{'descr': '<f4', 'fortran_order': False}", "its header lacks 'shape'"},
      {"{'col\1our': 1}", "its header has the unknown key 'col?our'"},
      {"[]", "its header is malformed: expected '{' at \"[]\""},
      {"{'descr", "its header is malformed: expected a string at \"'descr\""},
      {"{} x", "its header is malformed: expected the end at \"x\""},
      {"{'fortran_order': 0}", "its header is malformed: expected True or False at \"0}\""},
      {"{'shape': (2, -1)}", "its header is malformed: expected an extent at \"-1)}\""},
      {"{'shape': (2.5,)}", "its header is malformed: expected ')' at \".5,)}\""},
      {"{'shape': (99999999999999999999,)}",
       "its header is malformed: expected an extent at \"99999999999999999999,)}\""},
      {"{'shape': (1,1,1,1,1,1,1,1,1,1,1,1,1)}", "it has more than 12 dimensions"},
      {npy_header("[('x', '<f4')]", "()"), "it holds records, and Ingot has no structured dtypes"},
      {npy_header("'|O'", "()"), "it holds Python objects ('|O'), for which Ingot has no dtype"},
      {npy_header("'<M8[s]'", "()"),
       "it holds dates or durations ('<M8[s]'), for which Ingot has no dtype"},
      {npy_header("'<V2'", "()"), "it holds raw bytes ('<V2'), for which Ingot has no dtype"},
      {npy_header("'<f16'", "()"), "it holds elements ('<f16'), for which Ingot has no dtype"},
  };
  for (const auto& [header, cause] : causes) expect_refused(npy_bytes(header), cause);
}

// ---- save

TEST_F(Files, NumpyReadsWhatIsSaved) {
  const Array table = array({{0, 1, 2}, {30, 40, 127}});
  std::vector<Array> arrays;
  for (const Dtype dtype : all_dtypes) {
    if (dtype != bfloat16) arrays.push_back(table.astype(dtype));
  }
  eval(arrays);
  arrays.insert(arrays.end(), {table.T(), table(1, 2), Array(std::complex(0.1, -2.0)),
                               zeros({0, 3}), table.reshape({1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 3, 2})});
  std::vector<fs::path> paths;
  for (const Array& a : arrays) {
    paths.push_back(scratch / fmt::format("{}.npy", paths.size()));
    save(paths.back(), a);
    EXPECT_EQ((fs::file_size(paths.back()) - a.size() * itemsize(a.dtype())) % 64, 0);
  }
  expect_numpy_finds(arrays, paths);

  std::vector<Array> reloaded;
  for (const fs::path& path : paths) reloaded.push_back(load(path));
  expect_numpy_finds(reloaded, paths);
}

TEST_F(Files, LargeViewsPassInPieces) {
  const std::int64_t rows = 1000;
  const std::int64_t columns = 1100;
  const Array stored = counting({rows, columns});
  std::vector<int> transposed;
  for (int column = 0; column < columns; ++column) {
    for (int row = 0; row < rows; ++row) transposed.push_back(row * columns + column);
  }
  save(file, stored.T());
  EXPECT_TRUE(load(file).to_vector<int>() == transposed);

  save(file, arange(std::int64_t{1} << 40)(slice(0, rows * columns)));
  EXPECT_TRUE(load(file).to_vector<int>() == count_to(rows * columns));
}

TEST_F(Files, SavingBfloat16SuggestsFloat32) {
  expect_error<TypeError>(
      [&] { save(file, zeros(2, bfloat16)); },
      "save: '" + file.string() +
          "': .npy files cannot hold bfloat16; astype(float32) keeps every value");
  EXPECT_TRUE(fs::is_empty(scratch.path()));
}

TEST_F(Files, SavingWhereNoFileCanBeIsAnIoError) {
  const fs::path nowhere = scratch / "missing/array.npy";
  expect_error<IoError>([&] { save(nowhere, array({1})); },
                        "save: '" + nowhere.string() + "': No such file or directory");
  expect_error<IoError>([&] { save(scratch.path(), array({1})); },
                        "save: '" + scratch.path().string() + "': Is a directory");
}

TEST_F(Files, AFailedSaveLeavesTheOldFileWhole) {
  save(file, array({1, 2, 3}));
  const Array large = array(std::vector<double>(10000));
  expect_error<IoError>(
      [&] {
        const FileSizeLimit limit(4096);
        save(file, large);
      },
      "save: '" + file.string() + "': File too large");
  EXPECT_THROW(save(file, floor_divide(array({1, 2}), array({1, 0}))), ZeroDivisionError);

  expect_array(load(file), 3, {1, 2, 3});
  EXPECT_TRUE(files_in(scratch.path(), ".tmp").empty());
}

TEST_F(Files, SavingKeepsALinkAndThePermissions) {
  constexpr fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;
  save(file, array({1}));
  fs::permissions(file, owner_only);
  fs::create_symlink(file, scratch / "link.npy");

  save(scratch / "link.npy", array({2}));
  expect_values(load(file), {2});
  EXPECT_TRUE(fs::is_symlink(scratch / "link.npy"));
  EXPECT_EQ(fs::status(file).permissions(), owner_only);
}

TEST_F(Files, ArraysPassThroughPipes) {
  ASSERT_EQ(mkfifo(file.c_str(), 0600), 0);
  const std::vector<double> values(50000, 1.5);
  const Array sent = array(values);
  std::jthread writer([&] { save(file, sent); });
  EXPECT_EQ(load(file).to_vector<double>(), values);
  writer.join();

  writer = std::jthread(
      [&] { write_contents(file, npy_bytes(npy_header("'u1'", "(1000000000000000,)"), "abc")); });
  expect_load_error(file,
                    "it is truncated: 1000000000000000 bytes are needed for uint8 "
                    "(1000000000000000,), and 3 are left");
}

// ---- load, with a mapping

class MappedFiles : public Files {
 protected:
  Array mapped() const { return load(file, {.mmap = true}); }

  bool is_mapped() const {
    return file_contents("/proc/self/maps").find(file) != std::string::npos;
  }

  /// With the elements at byte `start`.
  void write_npy(std::string header, const std::string& elements, std::size_t start = 128) const {
    header.resize(start - 10, ' ');
    write_contents(file, npy_bytes(header, elements));
  }

  const Device usual_device = default_device();
  const DeviceScope on_cpu{Device::cpu()};
};

TEST_F(MappedFiles, GiveWhatReadingDoes) {
  const std::vector<std::tuple<std::string, std::size_t, bool>> cases{
      {npy_header("'<i2'", "(2, 3)"), 128, true},
      {npy_header("'<c16'", "()"), 80, true},
      {npy_header("'<f4'", "(3,)"), 84, true},
      {npy_header("'>u1'", "(3,)"), 81, true},
      {npy_header("'|b1'", "(5,)"), 128, true},
      {npy_header("'<f8'", "(0, 3)"), 128, true},
      {"{'descr': '<i2', 'fortran_order': True, 'shape': (2, 3)}", 128, true},
      {npy_header("'>i2'", "(2, 3)"), 128, false},
      {npy_header("'<f4'", "(3,)"), 82, false}};
  for (const auto& [header, start, is_usable] : cases) {
    SCOPED_TRACE(header);
    write_npy(header, "\0\1\2bcdefghijklmn"s, start);
    const Array a = mapped();
    const Array expected = load(file);
    EXPECT_EQ(is_mapped(), is_usable);
    EXPECT_EQ(std::tuple(a.dtype(), a.shape(), a.strides()),
              std::tuple(expected.dtype(), expected.shape(), expected.strides()));
    EXPECT_EQ(to_string(a * 2), to_string(expected * 2));
  }
}

TEST_F(MappedFiles, AreRefusedAsOthersAre) {
  const std::string context = "load: '" + file.string() + "': ";
  expect_error<IoError>([&] { mapped(); }, context + "No such file or directory");
  write_contents(file, "");
  expect_error<IoError>(
      [&] { mapped(); },
      context + "it is truncated: 6 bytes are needed for the .npy signature, and 0 are left");
  write_npy(npy_header("'<f8'", "(1000,)"), "12345678");
  expect_error<IoError>(
      [&] { mapped(); },
      context + "it is truncated: 8000 bytes are needed for float64 (1000,), and 8 are left");
  EXPECT_FALSE(is_mapped());
}

TEST_F(MappedFiles, NeverGetTheArraysWrites) {
  save(file, counting({4}));
  const std::string saved = file_contents(file);
  Array a = mapped();
  const Array twin = mapped();
  const Array before = a + 0;
  a(0) = 7;
  a += 1;
  a.data<int>()[3] = 9;
  expect_values(a, {8, 2, 3, 9});
  expect_values(before, {0, 1, 2, 3});
  expect_values(twin, {0, 1, 2, 3});
  EXPECT_EQ(file_contents(file), saved);
}

TEST_F(MappedFiles, TakeMemoryOnlyForThePagesUsed) {
  constexpr std::int64_t rows = 1 << 18;
  write_npy(npy_header("'<i4'", fmt::format("({}, 1024)", rows)), "\7");
  fs::resize_file(file, 128 + rows * 4096);  // A hole takes no space.
  const auto resident = [] { return bytes_listed("/proc/self/status", "VmRSS:"); };
  const std::int64_t before = resident();
  const ScopedRoom room(1 << 20);
  const Array a = mapped();
  a(-1, _) += 1;
  EXPECT_EQ((sum(a(0, _)) + sum(a(std::vector{-1, 5000}))).item<int>(), 7 + 1024);
  EXPECT_LT(resident() - before, rows * 4096 / 8);
}

TEST_F(MappedFiles, EndWithTheLastArrayOrPendingResult) {
  save(file, counting({4}));
  Array view = mapped()(slice(1, _));
  EXPECT_TRUE(is_mapped());
  view = Array();
  EXPECT_FALSE(is_mapped());

  const Array result = mapped() + 1;
  expect_values(result, {1, 2, 3, 4});
  EXPECT_FALSE(is_mapped());
}

TEST_F(MappedFiles, MayBeSavedOver) {
  const int descriptor = memfd_create("array", 0);
  for (const fs::path& path : {file, fs::path(fmt::format("/dev/fd/{}", descriptor))}) {
    save(path, counting({10'000}));
    const Array a = load(path, {.mmap = true});
    a(0) = -1;
    save(path, a);
    expect_values(load(path)(slice(_, _, 9999)), {-1, 9999});
    save(path, array({5}));
    expect_values(a(slice(_, _, 9999)), {-1, 9999});
  }
  close(descriptor);
}

TEST_F(MappedFiles, AreReadFromAPipe) {
  ASSERT_EQ(mkfifo(file.c_str(), 0600), 0);
  const std::jthread writer([&] { write_npy(npy_header("'u1'", "(2,)"), "\1\2"); });
  expect_values(mapped(), {1, 2});
}

TEST_F(MappedFiles, AreReadOntoAGpu) {
  save(file, counting({3}));
  const DeviceScope scope(usual_device);
  const Array a = mapped();
  EXPECT_EQ(a.device(), usual_device);
  EXPECT_EQ(is_mapped(), usual_device.is_cpu());
  expect_values(a, {0, 1, 2});
}

// ---- Printing

/// From a name and a number on each line. A missing file sets none.
PrintOptions print_options_in(const fs::path& path) {
  PrintOptions options;
  std::ifstream lines(path);
  std::string name;
  for (std::int64_t value = 0; lines >> name >> value;) {
    if (name == "precision") options.precision = value;
    if (name == "threshold") options.threshold = value;
    if (name == "edgeitems") options.edgeitems = value;
    if (name == "linewidth") options.linewidth = value;
    if (name == "suppress") options.suppress = value != 0;
  }
  return options;
}

TEST(Printing, MatchesNumpy) {
  const ScratchDirectory scratch;
  run_python("numpy_side/printed_arrays.py", {scratch.path()});
  const std::vector<fs::path> paths = files_in(scratch.path(), ".npy");
  ASSERT_GT(paths.size(), 1000);
  for (fs::path path : paths) {
    const Array a = load(path);
    const std::string printed = to_string(a, print_options_in(path.replace_extension(".options")));
    EXPECT_EQ(printed, file_contents(path.replace_extension(".txt"))) << path.stem();
  }
}

TEST(Printing, ScopesNestAndServeOneThread) {
  const Array thirds = array({1 / 3.0, 2 / 3.0, 1.0});
  const std::string usual = "[0.33333333 0.66666667 1.        ]";
  {
    const PrintScope outer({.precision = 2, .edgeitems = 1});
    {
      const PrintScope inner({.threshold = 2});
      std::ostringstream stream;
      stream << thirds;
      EXPECT_EQ(stream.str(), "[0.33 ... 1.  ]");
      EXPECT_EQ(fmt::format("{0} {0:.3f}", thirds), "[0.33 ... 1.  ] [0.333 ... 1.000]");
      EXPECT_EQ(to_string(thirds, {.precision = 1}), "[0.3 ... 1. ]");
      std::jthread([&] { EXPECT_EQ(to_string(thirds), usual); }).join();
    }
    EXPECT_EQ(to_string(thirds), "[0.33 0.67 1.  ]");
  }
  EXPECT_EQ(to_string(thirds), usual);
}

TEST(Printing, TakesOptionsForMaskedArraysAsNumpyDoes) {
  const Array eighths = array({0.125, 0.25, 0.375, 0.5});
  const PrintOptions options{.precision = 1, .threshold = 3, .edgeitems = 1};
  EXPECT_EQ(to_string(ma::masked_array(eighths, eighths > 0.4), options), "[0.125 ... --]");
  EXPECT_EQ(to_string(ma::MaskedArray(eighths), options), "[0.1 ... 0.5]");
}

TEST(Printing, RefusesOptionsOutOfRange) {
  expect_error<ValueError>([] { to_string(1, {.precision = -1}); },
                           "to_string: precision must be at least 0, not -1");
  expect_error<ValueError>([] { to_string(1, {.threshold = -1}); },
                           "to_string: threshold must be at least 0, not -1");
  expect_error<ValueError>([] { to_string(ma::MaskedArray(1), {.linewidth = -1}); },
                           "to_string: linewidth must be at least 0, not -1");
  expect_error<ValueError>([] { const PrintScope scope({.precision = 1, .edgeitems = 0}); },
                           "PrintScope: edgeitems must be at least 1, not 0");
  EXPECT_EQ(to_string(array({0.125})), "[0.125]");
}

TEST(Printing, GivesBfloat16TheDigitsThatTellItsValuesApart) {
  EXPECT_EQ(to_string(array({0.1, 3.14159, -50.0}, bfloat16)), "[  0.1    3.14 -50.  ]");
  EXPECT_EQ(to_string(3), "3");
  EXPECT_EQ(to_string(array({3.14159}, bfloat16)(0)), "3.14");
  EXPECT_EQ(to_string(array({1e30}, bfloat16)(0)), "1e+30");
}

TEST(Printing, ComputesOnlyTheEdgesOfALargeArray) {
  std::ostringstream stream;
  stream << arange(std::int64_t{1} << 40) % 1000 << ' ' << Array(2.5) << ' ' << Array();
  EXPECT_EQ(stream.str(), "[  0   1   2 ... 773 774 775] 2.5 []");
}

}  // namespace
}  // namespace ingot::test
