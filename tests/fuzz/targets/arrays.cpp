// .npy files and .npz archives.
#include <zlib.h>

#include <map>
#include <sstream>

#include "core/fail.hpp"
#include "fuzz/targets/target.hpp"
#include "io/npy.hpp"
#include "io/npz.hpp"
#include "io/zip.hpp"

namespace ingot::fuzz {
namespace {

namespace zip = files::zip;

files::Source source_over(std::string_view bytes) {
  return [bytes](char* buffer, int64_t size) mutable {
    const size_t count = bytes.copy(buffer, size);
    bytes.remove_prefix(count);
    return static_cast<int64_t>(count);
  };
}

/// The array, as Ingot would save it. The array may take no more bytes than the file has.
std::optional<std::string> read_npy(std::string_view bytes, files::Length length) {
  const ArrayBudget budget(std::ssize(bytes));
  const files::Source source = source_over(bytes);
  return unless_refused<IoError>(
      [&] { return npy_bytes(files::npy::read(source, length, context)); });
}

bool run_npy(std::string_view input) {
  const std::optional<std::string> saved = read_npy(input, {std::ssize(input), true});
  require(read_npy(input, {}) == saved, "a pipe gives what a file gives");
  require(!saved || read_npy(*saved, {}) == saved, "a saved array loads as it was");
  return saved.has_value();
}

std::string npy_file(int version, const std::string& header, size_t element_bytes) {
  std::string bytes = "\x93NUMPY" + files::to_little_endian(version, 2) +
                      files::to_little_endian(header.size(), version == 1 ? 2 : 4) + header;
  for (size_t index = 0; index < element_bytes; ++index) bytes += static_cast<char>(37 * index);
  return bytes;
}

std::vector<std::string> npy_seeds() {
  std::vector<std::string> seeds{
      npy_file(1, "{'descr': '<f8', 'fortran_order': False, 'shape': (), }  \n", 8),
      npy_file(2, R"({"shape":(2L,0,4611686018427),"fortran_order":True,"descr":"=i2"})", 0),
      npy_file(3, "{'descr':'u1','fortran_order':True,'shape':(1,2,1,1,1,1,2,1,1,1,1,2)}", 8)};
  for (const std::string_view type : {"|b1", "|i1", ">u2", "<f2", ">f4", "<i8", ">c8", "<c16"}) {
    const std::string header =
        fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': (2, 3)}}", type,
                    seeds.size() % 2 == 0 ? "True" : "False");
    seeds.push_back(npy_file(1, header, 6 * std::stoul(std::string(type.substr(2)))));
  }
  return seeds;
}

// ---- Archives

using Contents = std::map<std::string, std::string>;

/// Hands the archive's members to `visit`, as far as it can be read.
void for_each_member(const std::string& archive, const auto& visit) {
  std::istringstream stream(archive);
  unless_refused<IoError>([&] {
    const auto read = [&](const zip::Member& member, const files::Source& source) {
      visit(member, files::read_up_to(source, member.size));
    };
    zip::read_members(stream, context, read, /*may_skip=*/[](const zip::Member&) { return true; });
    return true;
  });
}

/// Mends the first wrong CRC, so that a changed member gets past the check. False if none is wrong.
bool mend_crc(std::string& archive) {
  constexpr std::string_view entry_signature = "PK\1\2";
  constexpr size_t crc_offset = 16;
  std::string wrong;
  std::string right;
  for_each_member(archive, [&](const zip::Member& member, const std::string& bytes) {
    wrong = files::to_little_endian(member.crc, 4);
    right = files::to_little_endian(
        crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()), 4);
  });
  if (wrong == right) return false;
  for (size_t entry = archive.find(entry_signature); entry != std::string::npos;
       entry = archive.find(entry_signature, entry + 1)) {
    const size_t crc = std::min(entry + crc_offset, archive.size());
    if (archive.compare(crc, 4, wrong) == 0) archive.replace(crc, 4, right);
  }
  return true;
}

bool holds_no_numbers(const std::string& bytes) {
  std::istringstream stream(bytes);
  try {
    files::npy::read_header(files::source_of(stream), std::ssize(bytes), context);
  } catch (const IoError& error) {
    return dynamic_cast<const files::npy::NotNumbers*>(&error) != nullptr;
  }
  return false;
}

/// What each member gives as a file of its own.
Contents contents_by_member(const std::string& archive) {
  Contents contents;
  for_each_member(archive, [&](const zip::Member& member, const std::string& bytes) {
    std::string_view name = member.name;
    if (name.ends_with('/') || !bytes.starts_with(files::npy::magic)) return;
    if (name.ends_with(".npy")) name.remove_suffix(4);
    contents[std::string(name)] = read_npy(bytes, {}).value_or("refused");
    if (holds_no_numbers(bytes)) contents.erase(std::string(name));
  });
  return contents;
}

std::optional<Contents> read_npz(const std::string& archive) {
  constexpr int64_t best_deflation = 1032;
  const ArrayBudget budget(best_deflation * std::ssize(archive));
  return unless_refused<IoError>([&] {
    std::istringstream stream(archive);
    Contents contents;
    for (const auto& [name, a] : files::npz::read(stream, context)) contents[name] = npy_bytes(a);
    return contents;
  });
}

bool run_npz(std::string_view input) {
  constexpr int most_mended = 4;
  std::string archive(input);
  for (int mended = 0; mended < most_mended && mend_crc(archive); ++mended) {
    if (mended == 0) require(!read_npz(std::string(input)), "a wrong CRC is refused");
  }
  const std::optional<Contents> contents = read_npz(archive);
  require(!contents || contents == contents_by_member(archive), "a member reads as a file does");
  return contents.has_value();
}

std::vector<std::string> npz_seeds() {
  const std::vector<std::string> members = npy_seeds();
  std::vector<std::string> seeds;
  for (const bool compress : {false, true}) {
    for (const std::vector<std::string>& names :
         std::vector<std::vector<std::string>>{{}, {"a.npy"}, {"a.npy", "b/", "b/c", "a"}}) {
      std::vector<zip::NewMember> listed;
      for (const std::string& name : names) {
        const std::string& bytes = members[(seeds.size() + listed.size()) % members.size()];
        listed.push_back({name, std::ssize(bytes), [&bytes] { return source_over(bytes); }});
      }
      std::ostringstream stream;
      zip::write_members(stream, listed, compress);
      seeds.push_back(stream.str());
    }
  }
  return seeds;
}

}  // namespace

Target npy_target() { return {"npy", run_npy, npy_seeds}; }
Target npz_target() { return {"npz", run_npz, npz_seeds}; }

}  // namespace ingot::fuzz
