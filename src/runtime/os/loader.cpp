#include "runtime/os/loader.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <span>

#include "core/fail.hpp"

namespace ingot::runtime {
namespace {

const link_map& link_map_of(void* library) {
  const link_map* map = nullptr;
  dlinfo(library, RTLD_DI_LINKMAP, &map);
  return *map;
}

/// 0 if the dynamic section has no such entry.
uintptr_t dynamic_entry(const link_map& object, Elf64_Sxword tag) {
  const Elf64_Dyn* entry = object.l_ld;
  while (entry->d_tag != tag && entry->d_tag != DT_NULL) ++entry;
  return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

}  // namespace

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

std::string DynamicLibrary::path() const { return handle_ ? link_map_of(handle()).l_name : ""; }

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

void DynamicLibrary::redirect_import(const char* name, void* replacement) const {
  const link_map& object = link_map_of(handle());
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(dynamic_entry(object, DT_SYMTAB));
  const auto* names = reinterpret_cast<const char*>(dynamic_entry(object, DT_STRTAB));
  const std::span imports(reinterpret_cast<const Elf64_Rela*>(dynamic_entry(object, DT_JMPREL)),
                          dynamic_entry(object, DT_PLTRELSZ) / sizeof(Elf64_Rela));
  for (const Elf64_Rela& relocation : imports) {
    if (std::strcmp(names + symbols[ELF64_R_SYM(relocation.r_info)].st_name, name) != 0) continue;
    // The loader may have made the global offset table read-only.
    const uintptr_t slot = object.l_addr + relocation.r_offset;
    const uintptr_t page = slot - slot % sysconf(_SC_PAGESIZE);
    if (mprotect(reinterpret_cast<void*>(page), 1, PROT_READ | PROT_WRITE) == 0) {
      *reinterpret_cast<void**>(slot) = replacement;
    }
  }
}

bool keep_ingot_loaded() {
  static constexpr char own_address = 0;
  Dl_info ignored;
  link_map* own = nullptr;
  return dladdr1(&own_address, &ignored, reinterpret_cast<void**>(&own), RTLD_DL_LINKMAP) != 0 &&
         dlopen(own->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) != nullptr;
}

}  // namespace ingot::runtime
