// Ten times the input takes about ten times the time and memory, in each way that a file can grow.
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <malloc.h>

#include <ctime>
#include <fstream>
#include <functional>
#include <ingot/ingot.hpp>

#include "io/access.hpp"
#include "runtime/cache/disk_cache.hpp"
#include "support/files.hpp"
#include "support/room.hpp"
#include "tools/archive_format.hpp"

namespace ingot::test {
namespace {

namespace fs = std::filesystem;

/// A kind of file, of about any number of bytes.
struct GrowingFile {
  std::string name;
  std::function<void(const fs::path&, int64_t bytes)> write;
  std::function<void(const fs::path&)> read;
};

std::string repeated_to(int64_t bytes, const std::string& piece) {
  std::string text;
  while (std::ssize(text) < bytes) text += piece;
  return text;
}

/// A table that grows by repeating `piece`.
GrowingFile growing_table(const std::string& name, const std::string& before,
                          const std::string& piece, const std::string& after,
                          bool is_valid = true) {
  return {"table_" + name,
          [=](const fs::path& path, int64_t bytes) {
            write_contents(path, before + repeated_to(bytes, piece) + after);
          },
          [=](const fs::path& path) {
            if (is_valid) return static_cast<void>(loadtxt(path));
            EXPECT_THROW(loadtxt(path), IoError);
          }};
}

/// A .safetensors file whose header grows by repeating `piece`, in which {} stands for a count.
GrowingFile growing_json(const std::string& name, const std::string& before,
                         const std::string& piece, const std::string& after, bool is_valid = true) {
  return {"safetensors_" + name,
          [=](const fs::path& path, int64_t bytes) {
            std::string header = before;
            // The largest size that is tried is the format's limit.
            while (std::ssize(header) < bytes - bytes / 100)
              header += fmt::format(fmt::runtime(piece), header.size());
            header += after;
            write_contents(path, files::to_little_endian(header.size(), 8) + header);
          },
          [=](const fs::path& path) {
            if (is_valid) return static_cast<void>(load_safetensors(path));
            EXPECT_THROW(load_safetensors(path), IoError);
          }};
}

Array noise_of(int64_t bytes) {
  std::vector<int64_t> values(bytes / 8);
  for (size_t index = 0; index < values.size(); ++index) values[index] = index * index % 1'000'003;
  return array(values);
}

void write_long_header(const fs::path& path, int64_t bytes) {
  const std::string header =
      "{" + repeated_to(bytes, "'descr': '|u1', ") + "'fortran_order': False, 'shape': (0,)}";
  write_contents(path, "\x93NUMPY" + files::to_little_endian(2, 2) +
                           files::to_little_endian(header.size(), 4) + header);
}

void write_many_members(const fs::path& path, int64_t bytes) {
  constexpr int64_t member_bytes = 1000;
  const Array member = noise_of(member_bytes);
  std::map<std::string, Array> members;
  while (std::ssize(members) < bytes / member_bytes) {
    members[std::to_string(members.size())] = member;
  }
  save_npz(path, members);
}

void write_many_kernels(const fs::path& path, int64_t bytes) {
  constexpr int64_t kernel_bytes = 5000;
  tool::ArchiveWriter writer;
  for (int64_t kernel = 0; kernel < bytes / kernel_bytes; ++kernel) {
    writer.add({{{"name", std::to_string(kernel)}}, {std::string(kernel_bytes, 'x')}});
  }
  write_contents(path, std::move(writer).finish());
}

void import_kernels(const fs::path& path) {
  const ScratchDirectory folder;
  runtime::DiskCache cache(folder.path(), int64_t{1} << 30);
  for (const auto& entry : tool::parse_archive(runtime::read_file(path).value(), "import")) {
    ASSERT_TRUE(cache.store(entry));
  }
}

std::vector<GrowingFile> growing_files() {
  const auto load_npy = [](const fs::path& path) { load(path); };
  return {
      {"npy_elements", [](const fs::path& path, int64_t bytes) { save(path, noise_of(bytes)); },
       load_npy},
      {"npy_header", write_long_header, load_npy},
      {"npz_deflated",
       [](const fs::path& path, int64_t bytes) {
         save_npz(path, {{"a", noise_of(bytes)}}, {.compress = true});
       },
       load_npz},
      {"npz_members", write_many_members, load_npz},
      {"safetensors_elements",
       [](const fs::path& path, int64_t bytes) {
         save_safetensors(path, {{"a", noise_of(bytes)}});
       },
       [](const fs::path& path) { load_safetensors(path); }},
      growing_json("tensors", "{",
                   R"("layers.{}.weight":{{"dtype":"U8","shape":[0],"data_offsets":[0,0]}},)",
                   R"("__metadata__":{}})"),
      growing_json("metadata", R"({"__metadata__":{)", R"("key {}":"value",)", R"("":""}})"),
      growing_json("unknown", R"({"a":{"more":[)", "[{}],{{}},", "0]}}", false),
      growing_json("breaks", "{", std::string(64, '\n'), "?", false),
      {"cache_entry",
       [](const fs::path& path, int64_t bytes) {
         write_contents(path, serialize(runtime::CacheEntry{{}, {std::string(bytes, 'x')}}));
       },
       [](const fs::path& path) {
         EXPECT_TRUE(runtime::parse_cache_entry(runtime::read_file(path).value()));
       }},
      {"cache_archive", write_many_kernels, import_kernels},
      {"einsum_subscripts",
       [](const fs::path& path, int64_t bytes) {
         write_contents(path, "i" + std::string(bytes, ' ') + "->i");
       },
       [](const fs::path& path) { einsum(runtime::read_file(path).value(), {zeros(2)}); }},
      growing_table("rows", "x,y,z\n", "1.5,-2.25,1e3\n", ""),
      growing_table("decimal_commas", "", "1.234,5;\"2,25\"\r", ""),
      growing_table("columns", "", "1234.5,", "2\n"),
      growing_table("heading", "", "A title, with words\n", "1,2\n"),
      growing_table("comments", "1 2\n", "# a note\n", "3 4\n"),
      growing_table("digits", "0.", "3", "\n"),
      growing_table("hashes", "", "x # ", "\n1\n"),
      growing_table("stray_quotes", "1\n", "\"a\"\"b\n", "", false),
  };
}

struct ReadingCost {
  double seconds;
  int64_t bytes;
};

int64_t peak_resident_bytes() { return bytes_listed("/proc/self/status", "VmHWM:"); }

/// Time on the processor, which other programs hardly affect.
ReadingCost cost_of_reading(const GrowingFile& file, int64_t bytes) {
  const ScratchDirectory scratch;
  file.write(scratch / "file", bytes);
  release_pooled_memory();
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << 5;  // Resets the peak.
  const int64_t resident = peak_resident_bytes();
  const std::clock_t start = std::clock();
  file.read(scratch / "file");
  return {static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC,
          peak_resident_bytes() - resident};
}

void expect_linear(int64_t usual_bytes) {
  // Quadratic work would take 100 times as long.
  constexpr double most_slowdown = 30;
  constexpr double noise_seconds = 0.1;
  const DeviceScope scope(Device::cpu());
  for (const GrowingFile& file : growing_files()) {
    SCOPED_TRACE(file.name);
    const ReadingCost usual = cost_of_reading(file, usual_bytes);
    const ReadingCost tenfold = cost_of_reading(file, 10 * usual_bytes);
    fmt::print("{:22} {:6.3f} s {:6.1f} MB, then {:6.3f} s {:6.1f} MB\n", file.name, usual.seconds,
               usual.bytes / 1e6, tenfold.seconds, tenfold.bytes / 1e6);
    EXPECT_LT(tenfold.seconds, most_slowdown * usual.seconds + noise_seconds);
    if (test::is_sanitized()) continue;  // Its allocator holds freed memory back.
    constexpr int64_t most_bytes_per_byte = 30;
    constexpr int64_t buffer_bytes = 8 << 20;
    EXPECT_LT(tenfold.bytes, most_bytes_per_byte * 10 * usual_bytes + buffer_bytes);
  }
}

TEST(ParserGrowth, IsLinearUpToHalfAMegabyte) { expect_linear(50'000); }

TEST(LargeParserGrowth, IsLinearUpToAHundredMegabytes) { expect_linear(10'000'000); }

}  // namespace
}  // namespace ingot::test
