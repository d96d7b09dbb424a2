#include "runtime/os/shared_object.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "core/fail.hpp"
#include "runtime/memory/host_room.hpp"
#include "runtime/os/files.hpp"

namespace ingot::runtime {
namespace {

/// What /proc/self stands for. A debugger would take that name to mean its own process.
std::string own_process_folder() {
  std::array<char, 32> id{};
  const bool found = readlink("/proc/self", id.data(), id.size() - 1) > 0;
  return fmt::format("/proc/{}", found ? id.data() : "self");
}

/// dlopen answers a path that it has seen with the object that it loaded then, and descriptors are
/// reused. So each path spells a serial number in steps that lead nowhere: "/" for 0, "./" for 1.
std::string unique_path(const File& file) {
  static constinit std::atomic<uint64_t> loads = 0;
  std::string path = own_process_folder() + "/fd/";
  for (uint64_t serial = ++loads; serial != 0; serial /= 2) path += serial % 2 == 0 ? "/" : "./";
  return path + std::to_string(file.descriptor());
}

DynamicLibrary load_or_fail(std::string_view image, const std::string& entry_name) {
  if (auto library = load_image(image)) return *std::move(library);
  fail<CompileError>("load {}: cannot make a file in memory: {}", entry_name, last_system_error());
}

}  // namespace

std::optional<DynamicLibrary> load_image(std::string_view image) {
  make_address_room(slack_bytes);
  const File file(memfd_create("ingot-kernel", MFD_CLOEXEC));
  if (!file || !file.write_all(image)) return std::nullopt;
  return DynamicLibrary(unique_path(file), DynamicLibrary::Mode::temporary);
}

SharedObject::SharedObject(std::string_view image, const std::string& entry_name)
    : library_(load_or_fail(image, entry_name)), entry_(library_.find<void>(entry_name.c_str())) {
  if (entry_ != nullptr) return;
  fail<CompileError>("load {}: {}", entry_name, library_ ? "no entry point" : library_.error());
}

}  // namespace ingot::runtime
