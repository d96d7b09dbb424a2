#include "runtime/os/loader.hpp"

#include <dlfcn.h>
#include <link.h>

#include "core/fail.hpp"

namespace ingot::runtime {

DynamicLibrary::DynamicLibrary(std::string name, Mode mode) : name_(std::move(name)) {
  const int flags = mode == Mode::if_loaded   ? RTLD_LAZY | RTLD_NOLOAD
                    : mode == Mode::permanent ? RTLD_NOW | RTLD_NODELETE
                                              : RTLD_NOW;
  void* handle = mode == Mode::isolated ? dlmopen(LM_ID_NEWLM, name_.c_str(), flags)
                                        : dlopen(name_.c_str(), flags);
  if (handle != nullptr) {
    handle_.reset(handle, [mode](void* opened) {
      if (mode == Mode::temporary || mode == Mode::isolated) dlclose(opened);
    });
  } else if (const char* reason = dlerror()) {
    error_ = reason;
  }
}

std::vector<DynamicLibrary> DynamicLibrary::all_loaded() {
  // Opening one from inside the walk would take the loader's locks in the wrong order.
  std::vector<std::string> names;
  const auto note = [](dl_phdr_info* object, size_t /*size*/, void* list) {
    static_cast<std::vector<std::string>*>(list)->emplace_back(object->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(note, &names);
  std::erase(names, "");  // The program itself has no name.

  std::vector<DynamicLibrary> libraries;
  for (const std::string& name : names) {
    if (const DynamicLibrary library = loaded_library(name)) libraries.push_back(library);
  }
  return libraries;
}

bool DynamicLibrary::exists(const std::string& name) {
  // A file that is there but not loaded gives no handle, and no error either.
  return loaded_library(name).error().empty();
}

std::string DynamicLibrary::path() const { return handle_ ? map().l_name : ""; }

const link_map& DynamicLibrary::map() const {
  const link_map* result = nullptr;
  dlinfo(handle(), RTLD_DI_LINKMAP, &result);
  return *result;
}

void* DynamicLibrary::address_of(const char* symbol) const {
  return handle_ ? dlsym(handle(), symbol) : nullptr;
}

DynamicLibrary::Resolver DynamicLibrary::resolver(std::string_view title,
                                                  std::string_view remedy) const {
  if (!handle_) fail<DeviceError>("cannot load {}: {}", title, error_);
  return {name_, remedy, std::bind_front(&DynamicLibrary::address_of, *this)};
}

void* DynamicLibrary::Resolver::require(const char* symbol) const {
  void* address = look_up(symbol);
  if (address == nullptr) fail<DeviceError>("{} has no {}; install {}", library, symbol, remedy);
  return address;
}

const link_map* own_link_map() {
  static constexpr char own_address = 0;
  Dl_info ignored;
  void* map = nullptr;
  dladdr1(&own_address, &ignored, &map, RTLD_DL_LINKMAP);
  return static_cast<const link_map*>(map);
}

bool keep_ingot_loaded() {
  const link_map* own = own_link_map();
  return own != nullptr && dlopen(own->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) != nullptr;
}

}  // namespace ingot::runtime
