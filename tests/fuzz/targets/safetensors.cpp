// .safetensors files.
#include "io/safetensors.hpp"

#include "fuzz/targets/target.hpp"

namespace ingot::fuzz {
namespace {

/// The file as Ingot would save it. What it reads is removed from `bytes`. The arrays may take no
/// more bytes than the file has.
std::optional<std::string> resave_safetensors(std::string_view& bytes, files::Length length,
                                              bool unknown_as_bytes = true) {
  const ArrayBudget budget(std::ssize(bytes));
  return unless_refused<IoError>([&] {
    const auto [arrays, metadata] = files::safetensors::read(files::source_taking_from(bytes),
                                                             length, {unknown_as_bytes}, context);
    std::string saved;
    files::safetensors::Writer(arrays, metadata, context).write([&](std::string_view piece) {
      saved += piece;
    });
    return saved;
  });
}

std::optional<std::string> resave_safetensors_file(std::string_view bytes, bool unknown_as_bytes) {
  return resave_safetensors(bytes, {std::ssize(bytes), true}, unknown_as_bytes);
}

bool run_safetensors(std::string_view input) {
  const std::optional<std::string> saved = resave_safetensors_file(input, true);
  const std::optional<std::string> strictly = resave_safetensors_file(input, false);
  require(!strictly || strictly == saved, "unknown_as_bytes changes no known tensor");
  require(!saved || resave_safetensors_file(*saved, false) == saved,
          "a saved file loads as it was");

  std::string_view rest = input;
  const std::optional<std::string> piped = resave_safetensors(rest, {});
  require(saved == (rest.empty() ? piped : std::nullopt),
          "a file is what a pipe gives, and no more");
  return saved.has_value();
}

std::string safetensors_file(const std::string& header, size_t element_bytes) {
  std::string bytes = files::to_little_endian(header.size(), 8) + header;
  for (size_t index = 0; index < element_bytes; ++index) bytes += static_cast<char>(37 * index);
  return bytes;
}

std::vector<std::string> safetensors_seeds() {
  return {safetensors_file("{\r\n\t\"__metadata__\": null\n}  ", 0),
          safetensors_file(R"({"":{"dtype":"C64","shape":[0,4611686018427],"data_offsets":[0,0],)"
                           R"("more":[{"a":[true,null,-1,2.5e3,"x"]},{}]}})",
                           0),
          safetensors_file(
              R"({"a":{"dtype":"F4","shape":[2,3],"data_offsets":[0,3]},)"
              R"("b":{"dtype":"F8_E4M3","shape":[1,2,1,1,1,1,1,1,1,1,1,2],"data_offsets":[3,7]}})",
              7),
          safetensors_file(R"({"__metadata__":{"format":"pt","\ud83d\ude00":"\n\u0000"},)"
                           R"("weights":{"dtype":"BF16","shape":[2,3],"data_offsets":[11,23]},)"
                           R"("flags":{"data_offsets":[8,11],"shape":[3],"dtype":"BOOL"},)"
                           R"("step":{"dtype":"I64","shape":[],"data_offsets":[0,8]}})",
                           23)};
}

}  // namespace

Target safetensors_target() { return {"safetensors", run_safetensors, safetensors_seeds}; }

}  // namespace ingot::fuzz
