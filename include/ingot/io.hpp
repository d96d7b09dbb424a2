// Arrays as files and as text.
#pragma once

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ingot/array.hpp"

namespace ingot {

struct LoadOptions {
  /// Maps the file privately, as NumPy's `mmap_mode="c"` does: a page is read when it is first
  /// used, and writes never reach the file. The array is as one from wrap(), and the mapping ends
  /// with the last array or pending result over it. Until then the file may be replaced, as save()
  /// does, but not changed in place. It is read as usual onto a GPU, from a pipe or a descriptor,
  /// if its elements are misaligned or in the other byte order, or if the system will not map it.
  bool mmap = false;
};

/// Reads a .npy file of any format version, byte order and axis order onto the default device.
/// A file that is malformed, or whose dtype Ingot lacks, is an IoError.
Array load(const std::filesystem::path& path, LoadOptions options = {});

/// Writes a .npy file at exactly `path`. If that fails, a file that was there stays whole.
/// The format has no bfloat16, so that dtype is a TypeError.
void save(const std::filesystem::path& path, const Array& a);

/// Reads every array of a .npz archive, stored or deflated, by its name without ".npy".
/// Each is read as load() does, and a wrong checksum is an IoError. Other files in it are left out,
/// and so are strings, objects, dates and records.
std::map<std::string, Array> load_npz(const std::filesystem::path& path);

struct SaveNpzOptions {
  /// Deflates the arrays, as `numpy.savez_compressed` does.
  bool compress = false;
};

/// Writes a .npz archive at exactly `path`, with save()'s guarantees. The names are in UTF-8.
/// A pipe or a descriptor gets the archive once it is whole, from a temporary file in TMPDIR.
void save_npz(const std::filesystem::path& path, const std::map<std::string, Array>& arrays,
              SaveNpzOptions options = {});

/// What a .safetensors file holds.
struct Safetensors {
  std::map<std::string, Array> arrays;
  std::map<std::string, std::string> metadata;
};

struct LoadSafetensorsOptions {
  /// Reads a tensor whose dtype Ingot lacks, such as F8_E4M3, as its bytes in uint8. It keeps its
  /// shape if each element is one byte, and is otherwise a vector.
  bool unknown_as_bytes = false;
};

/// Reads every tensor of a .safetensors file onto the default device. A file that is malformed, or
/// that has a dtype which Ingot lacks, is an IoError.
Safetensors load_safetensors(const std::filesystem::path& path,
                             LoadSafetensorsOptions options = {});

/// Writes a .safetensors file at exactly `path`, with save()'s guarantees. All text is in UTF-8.
/// The format has no complex128, so that dtype is a TypeError.
void save_safetensors(const std::filesystem::path& path, const std::map<std::string, Array>& arrays,
                      const std::map<std::string, std::string>& metadata = {});

/// What is left unset is worked out from the file.
struct LoadTextOptions {
  /// A number that it cannot hold is an IoError; floating dtypes round.
  Dtype dtype = float64;
  /// What separates cells. ' ' stands for any run of spaces and tabs.
  std::optional<char> delimiter = {};
  /// '.' or ','. The other may separate thousands.
  std::optional<char> decimal = {};
  /// How many lines precede the table, blank ones and comments included.
  std::optional<std::int64_t> skiprows = {};
  /// Stops after this many rows of the table.
  std::optional<std::int64_t> max_rows = {};
  /// The columns to read, in this order; by default all. A negative one counts from the end.
  std::vector<std::int64_t> usecols = {};
  /// Further words that mean NaN, beside an empty cell, NA, N/A, #N/A, <NA>, null and None.
  std::vector<std::string> missing = {};
  /// 0, 1 or 2. Axes of length 1 are dropped until the result has only this many.
  int ndmin = 0;
  /// What starts a comment, with no exception for labels such as #12; empty if nothing does.
  std::optional<std::string> comments = {};
  /// Of a file with no byte-order mark, such as "UTF-16LE" or "Shift_JIS". UTF-8 and 8-bit code
  /// pages need none. A name that ICU does not know is a ValueError.
  std::optional<std::string> encoding = {};
};

/// Reads a table of numbers as people and spreadsheets save them, onto the default device.
/// A file that is bad, or that can be read in two ways, is an IoError with the line and the cause.
Array loadtxt(const std::filesystem::path& path, const LoadTextOptions& options = {});

struct SaveTextOptions {
  char delimiter = ' ';
  /// '.' or ','.
  char decimal = '.';
  /// Lines to write above the table.
  std::string header = {};
  /// Starts each line of the header.
  std::string comments = "# ";
};

/// Writes a matrix, or a vector as a column, with enough digits to read back exactly.
/// If that fails, a file that was there stays whole.
void savetxt(const std::filesystem::path& path, const Array& a,
             const SaveTextOptions& options = {});

/// NumPy's print options. One that is left unset comes from this thread's innermost PrintScope that
/// sets it, or else has NumPy's default. A negative number is a ValueError.
struct PrintOptions {
  /// The most digits after the point; by default 8. A 0-d array shows all that it needs.
  std::optional<int> precision = {};
  /// Above this many elements, only the edges are fetched and shown; by default 1,000.
  std::optional<std::int64_t> threshold = {};
  /// How many entries an edge has; at least 1, and by default 3.
  std::optional<std::int64_t> edgeitems = {};
  /// Where lines wrap; by default 75.
  std::optional<std::int64_t> linewidth = {};
  /// Keeps small numbers from causing scientific notation; by default false.
  std::optional<bool> suppress = {};
};

/// Sets this thread's options for to_string, `<<` and fmt while it lives.
class PrintScope {
 public:
  [[nodiscard]] explicit PrintScope(const PrintOptions& options);
  PrintScope(PrintScope&&) = delete;
  ~PrintScope();

 private:
  PrintOptions outer_;
};

/// As NumPy's `str(a)`.
std::string to_string(const Array& a, const PrintOptions& options = {});
std::ostream& operator<<(std::ostream& stream, const Array& a);

}  // namespace ingot
