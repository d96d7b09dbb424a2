// .safetensors files, against the format's own Python package.
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <complex>
#include <filesystem>
#include <ingot/ingot.hpp>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "io/access.hpp"
#include "support/expect.hpp"
#include "support/files.hpp"
#include "support/room.hpp"
#include "support/saving.hpp"

namespace ingot::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

std::string safetensors_bytes(const std::string& header, const std::string& elements = "") {
  return files::to_little_endian(header.size(), 8) + header + elements;
}

/// A member of the header's object.
std::string tensor_entry(const std::string& name, const std::string& dtype,
                         const std::string& shape, const std::string& offsets) {
  return fmt::format(R"("{}":{{"dtype":"{}","shape":[{}],"data_offsets":[{}]}})", name, dtype,
                     shape, offsets);
}

class SafetensorsFiles : public testing::Test {
 protected:
  Safetensors load_bytes(const std::string& bytes) const {
    write_contents(file, bytes);
    return load_safetensors(file);
  }

  void expect_load_refused(const std::string& cause, Caller caller = Caller()) const {
    expect_error<IoError>([&] { load_safetensors(file); },
                          "load_safetensors: '" + file.string() + "': " + cause, caller);
  }

  void expect_refused(const std::string& bytes, const std::string& cause,
                      Caller caller = Caller()) const {
    write_contents(file, bytes);
    expect_load_refused(cause, caller);
  }

  template <class ErrorType>
  void expect_save_refused(const Safetensors& contents, const std::string& cause,
                           Caller caller = Caller()) const {
    expect_error<ErrorType>([&] { save_safetensors(file, contents.arrays, contents.metadata); },
                            "save_safetensors: '" + file.string() + "': " + cause, caller);
  }

  const ScratchDirectory scratch;
  const fs::path file = scratch / "model.safetensors";
};

TEST_F(SafetensorsFiles, PassToAndFromThePythonPackage) {
  const std::vector<int> values{0, 1, 2, 30, 40, 127};
  Safetensors ours{.metadata = {{"format", "pt"}, {"", ""}, {"say \"é\"", "two\nlines\0😀"s}}};
  for (const Dtype dtype : all_dtypes) {
    if (dtype != complex128) ours.arrays[to_string(dtype)] = array(values, dtype).reshape({2, 3});
  }
  ours.arrays["transposed"] = ours.arrays.at("int32").T();
  ours.arrays[""] = Array(std::complex(0.5F, -2.0F));
  ours.arrays["é/\\\"\t"] = zeros({0, 3});
  save_safetensors(file, ours.arrays, ours.metadata);
  const fs::path narrow = scratch / "narrow";
  if (run_python("numpy_side/safetensors_peer.py", {file, scratch / "theirs", narrow}) ==
      "absent") {
    GTEST_SKIP() << "the Python package safetensors 0.8 is absent; scripts/setup installs it";
  }

  const auto [arrays, metadata] = load_safetensors(scratch / "theirs");
  EXPECT_EQ(metadata, ours.metadata);
  ASSERT_EQ(arrays.size(), ours.arrays.size());
  for (const auto& [name, expected] : ours.arrays) {
    SCOPED_TRACE(name);
    const Array& a = arrays.at(name);
    EXPECT_EQ(a.device(), default_device());
    EXPECT_EQ(a.dtype(), expected.dtype());
    EXPECT_EQ(a.shape(), expected.shape());
    EXPECT_EQ(a.to_vector<std::complex<double>>(), expected.to_vector<std::complex<double>>());
  }

  const Safetensors bytes = load_safetensors(narrow, {.unknown_as_bytes = true});
  expect_array(bytes.arrays.at("eight"), {2, 3}, {0, 1, 2, 30, 40, 127});
  expect_array(bytes.arrays.at("four"), {6}, {0, 1, 2, 30, 40, 127});
}

// ---- load_safetensors

TEST_F(SafetensorsFiles, HeadersMayBeSpelledAnyWayThatThePackageReads) {
  const auto [arrays, metadata] = load_bytes(safetensors_bytes(
      R"( {"\u0062": {"data_offsets": [1, 3], "more": [{"shape": -1.5}, [], null, true, "x", 7],)"
      "\r\n\t"
      R"("shape": [], "dtype": "I16"}, "__metadata__": null,)" +
          tensor_entry("a", "BOOL", "1", "0,1") + "," + tensor_entry("c", "F32", "0", "1,1") +
          "}\n ",
      "\2\xfe\xff"));
  expect_array(arrays.at("a").astype(int32), {1}, {1});
  expect_array(arrays.at("b"), {}, {-2});
  expect_array(arrays.at("c"), {0}, {});
  EXPECT_EQ(arrays.size(), 3);
  EXPECT_TRUE(metadata.empty());
}

TEST_F(SafetensorsFiles, ADtypeThatIngotLacksIsRefusedUnlessItsBytesAreAskedFor) {
  expect_refused(
      safetensors_bytes("{" + tensor_entry("w", "F8_E4M3", "1,2", "0,2") + "," +
                            tensor_entry("scale", "I16", "", "2,4") + "}",
                        "\1\xff\3\1"),
      "tensor 'w': Ingot has no dtype for 'F8_E4M3'; set unknown_as_bytes to read its bytes");
  const Safetensors contents = load_safetensors(file, {.unknown_as_bytes = true});
  EXPECT_EQ(contents.arrays.at("w").dtype(), uint8);
  expect_array(contents.arrays.at("w"), {1, 2}, {1, 255});
  expect_array(contents.arrays.at("scale"), {}, {259});
}

TEST_F(SafetensorsFiles, MalformedHeadersAreRefusedWithTheirCause) {
  const std::string bad_shape = "tensor 'a': its shape is not a list of extents";
  const std::string bad_offsets = "tensor 'a': its data_offsets are not a pair of offsets";
  const std::vector<std::pair<std::string, std::string>> causes{
      {"", "its header is not valid JSON at byte 0: \"\""},
      {"{\n} x", "its header is not valid JSON at byte 4: \"x\""},
      {"{}\0{}"s, "its header is not valid JSON at byte 2: \"?{}\""},
      {"{\"\xff\":1}", "its header is not valid JSON at byte 2: \"?\":1}\""},
      {"{\"__metadata__\":{\"a\":\"\n\"}}", "its header is not valid JSON at byte 22: \"?\"}}\""},
      {"[]", "its header is not a JSON object"},
      {R"({"__metadata__":"a"})", "its metadata is not an object of strings"},
      {R"({"__metadata__":{"a":1}})", "its metadata is not an object of strings"},
      {R"({"__metadata__":{"a":"1","a":"2"}})", "its header repeats the key 'a'"},
      {R"({"__metadata__":{},"__metadata__":{}})", "its header repeats the key '__metadata__'"},
      {"{" + tensor_entry("a", "U8", "0", "0,0") + R"(,"\u0061":{}})",
       "its header repeats the key 'a'"},
      {R"({"a":{"shape":[],"shape":[]}})", "its header repeats the key 'shape'"},
      {R"({"a":null})", "tensor 'a': it is not a JSON object"},
      {R"({"a":{}})", "tensor 'a': it lacks 'dtype'"},
      {R"({"a":{"dtype":"U8"}})", "tensor 'a': it lacks 'shape'"},
      {R"({"a":{"dtype":"U8","shape":[]}})", "tensor 'a': it lacks 'data_offsets'"},
      {R"({"a":{"dtype":true}})", "tensor 'a': its dtype is not a string"},
      {R"({"a":{"shape":2}})", bad_shape},
      {R"({"a":{"shape":[-1]}})", bad_shape},
      {R"({"a":{"shape":[2.0]}})", bad_shape},
      {R"({"a":{"shape":[[2]]}})", bad_shape},
      {R"({"a":{"shape":[9223372036854775808]}})", bad_shape},
      {R"({"a":{"shape":[1,1,1,1,1,1,1,1,1,1,1,1,1]}})",
       "tensor 'a': it has more than 12 dimensions"},
      {R"({"a":{"data_offsets":[0]}})", bad_offsets},
      {R"({"a":{"data_offsets":[0,1,2]}})", bad_offsets},
      {R"({"a":{"data_offsets":[0,"1"]}})", bad_offsets},
      {R"({"a":{"more":)" + std::string(100'000, '['), "its header is nested more than 128 deep"},
  };
  for (const auto& [header, cause] : causes) expect_refused(safetensors_bytes(header), cause);
}

TEST_F(SafetensorsFiles, TensorsMustFillTheFileExactly) {
  const std::string first = tensor_entry("a", "U8", "4", "0,4") + ",";
  const std::vector<std::pair<std::string, std::string>> causes{
      {tensor_entry("b", "U8", "8", "0,8"),
       "tensor 'b': it starts at 0, inside another that ends at 4"},
      {tensor_entry("b", "U8", "0", "2,2"),
       "tensor 'b': it starts at 2, inside another that ends at 4"},
      {tensor_entry("b", "U8", "3", "5,8"), "tensor 'b': it starts at 5, after a gap from 4"},
      {tensor_entry("b", "U8", "0", "4,3"), "tensor 'b': it ends at 3, before its start at 4"},
      {tensor_entry("b", "F32", "2", "4,8"),
       "tensor 'b': it has 4 bytes, and float32 (2,) needs 8"},
      {tensor_entry("b", "U8", "2", "4,8"), "tensor 'b': it has 4 bytes, and uint8 (2,) needs 2"},
      {tensor_entry("b", "U8", "2", "4,6"), "its last 2 bytes belong to no tensor"},
      {tensor_entry("b", "F32", "4611686018427387905", "4,8"),
       "tensor 'b': shape (4611686018427387905,) of float32 has too many elements"},
      {tensor_entry("b", "U8", "1000000000000000", "4,1000000000000004"),
       "it is truncated: 1000000000000004 bytes are needed for the tensors, and 8 are left"},
  };
  const ScopedRoom nothing_is_allocated(0);
  for (const auto& [second, cause] : causes) {
    expect_refused(safetensors_bytes(fmt::format("{{{}{}}}", first, second), "12345678"), cause);
  }
}

TEST_F(SafetensorsFiles, AHeaderBeyondTheLimitOrTheFileIsRefused) {
  expect_refused(files::to_little_endian(100'000'000, 8) + "{}",
                 "it is truncated: 100000000 bytes are needed for the header, and 2 are left");
  for (const std::uint64_t length : {std::uint64_t{100'000'001}, UINT64_MAX}) {
    expect_refused(files::to_little_endian(length, 8) + "{}",
                   fmt::format("it is not a .safetensors file: its header would have {} bytes, and "
                               "100000000 fit",
                               length));
  }
}

TEST_F(SafetensorsFiles, EveryTruncationIsAnIoError) {
  const std::string whole =
      safetensors_bytes("{" + tensor_entry("a", "I16", "2", "0,4") + "}", "abcd");
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THROW(load_bytes(whole.substr(0, size)), IoError) << size;
  }
  EXPECT_EQ(load_bytes(whole).arrays.at("a").shape(), Shape(2));
}

TEST_F(SafetensorsFiles, APipeIsTakenOnlyAsFarAsItsTensorsGo) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const std::string input = fmt::format("/dev/fd/{}", ends[0]);
  const std::string output = fmt::format("/dev/fd/{}", ends[1]);
  save_safetensors(output, {{"a", array({1, 2})}});
  save_safetensors(output, {}, {{"end", "yes"}});
  expect_values(load_safetensors(input).arrays.at("a"), {1, 2});
  EXPECT_EQ(load_safetensors(input).metadata.at("end"), "yes");
  for (const int end : ends) close(end);
}

TEST_F(SafetensorsFiles, APipesClaimIsNotAllocated) {
  ASSERT_EQ(mkfifo(file.c_str(), 0600), 0);
  const std::string entry = tensor_entry("a", "U8", "1000000000000000", "0,1000000000000000");
  const std::jthread writer(
      [&] { write_contents(file, safetensors_bytes("{" + entry + "}", "abc")); });
  expect_load_refused(
      "it is truncated: 1000000000000000 bytes are needed for tensor 'a', and 3 are left");
}

// ---- save_safetensors

TEST_F(SafetensorsFiles, EveryTensorIsSavedAligned) {
  save_safetensors(file,
                   {{"a", array({1}, int8)}, {"b", array({2}, int32)}, {"c", array({3}, int16)}});
  const std::string header = R"({"a":{"data_offsets":[6,7],"dtype":"I8","shape":[1]},)"
                             R"("b":{"data_offsets":[0,4],"dtype":"I32","shape":[1]},)"
                             R"("c":{"data_offsets":[4,6],"dtype":"I16","shape":[1]}} )";
  EXPECT_EQ(file_contents(file), safetensors_bytes(header, "\2\0\0\0\3\0\1"s));
  save_safetensors(file, {});
  EXPECT_EQ(file_contents(file), safetensors_bytes("{}      "));
}

TEST_F(SafetensorsFiles, PendingArraysAreSavedOneAtATime) {
  constexpr std::int64_t count = 600'000;
  const Array all = arange(3 * count).reshape({3, count});
  {
    const ScopedRoom room(8 * count * 3 / 2);
    save_safetensors(file, {{"a", all(0)}, {"b", all(1)}, {"c", flip(all(2))}});
  }
  const auto [arrays, metadata] = load_safetensors(file);
  expect_values(arrays.at("b")(slice(_, _, count - 1)), {count, 2 * count - 1});
  expect_values(arrays.at("c")(slice(_, _, count - 1)), {3 * count - 1, 2 * count});
}

TEST_F(SafetensorsFiles, WhatTheFormatCannotHoldIsRefused) {
  const Array one = array({1});
  expect_save_refused<TypeError>(
      {{{"z", zeros(2, complex128)}}},
      "tensor 'z': .safetensors files cannot hold complex128; save real(a) and imag(a)");
  expect_save_refused<ValueError>(
      {{{"__metadata__", one}}},
      "tensor '__metadata__': its name must be UTF-8, and not __metadata__");
  expect_save_refused<ValueError>({{{"a\xff", one}}},
                                  "tensor 'a?': its name must be UTF-8, and not __metadata__");
  expect_save_refused<ValueError>({.metadata = {{"\xff", "a"}}},
                                  "metadata '?': its key and value must be UTF-8");
  expect_save_refused<ValueError>({.metadata = {{"a", "\xed\xa0\x80"}}},
                                  "metadata 'a': its key and value must be UTF-8");
  const Array vast = broadcast_to(array({1}, uint8), {std::int64_t{1} << 62});
  expect_save_refused<ValueError>({{{"a", vast}, {"b", vast}}},
                                  "tensor 'b': it would end beyond the largest file");
  Safetensors wordy;
  wordy.metadata["a"].resize(100'000'000, 'x');
  expect_save_refused<ValueError>(wordy, "its header needs more than the 100000000 bytes that fit");
  EXPECT_TRUE(fs::is_empty(scratch.path()));
}

TEST_F(SafetensorsFiles, AFailedSaveLeavesTheOldFileWhole) {
  const Array healthy = array({1, 2});
  save_safetensors(file, {{"old", healthy}});
  const std::string old = file_contents(file);
  {
    const Safetensors large{{{"a", array(std::vector<double>(10'000))}}};
    const FileSizeLimit limit(4096);
    expect_save_refused<IoError>(large, "File too large");
  }
  const Array spoilt = floor_divide(healthy, array({1, 0}));
  EXPECT_THROW(save_safetensors(file, {{"a", healthy}, {"b", spoilt}}), ZeroDivisionError);
  EXPECT_EQ(file_contents(file), old);
  EXPECT_TRUE(files_in(scratch.path(), ".tmp").empty());
}

using LargeSafetensorsFiles = SafetensorsFiles;

TEST_F(LargeSafetensorsFiles, HeadersMayReachTheLimit) {
  const std::string frame = R"({"__metadata__":{"a":""}})";
  Safetensors wordy;
  wordy.metadata["a"].resize(100'000'000 - frame.size(), 'x');
  save_safetensors(file, {}, wordy.metadata);
  EXPECT_TRUE(load_safetensors(file).metadata == wordy.metadata);
  wordy.metadata["a"] += 'x';
  expect_save_refused<ValueError>(wordy, "its header needs more than the 100000000 bytes that fit");
}

}  // namespace
}  // namespace ingot::test
