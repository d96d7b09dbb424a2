#include "runtime/os/loader.hpp"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <span>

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

void* loaded_library(const std::string& name) {
  return dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
}

std::vector<void*> loaded_libraries() {
  // Opening one from inside the walk would take the loader's locks in the wrong order.
  std::vector<std::string> names;
  const auto note = [](dl_phdr_info* object, size_t /*size*/, void* list) {
    static_cast<std::vector<std::string>*>(list)->emplace_back(object->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(note, &names);

  std::vector<void*> libraries;
  for (const std::string& name : names) {
    // The program itself has no name.
    if (void* library = name.empty() ? nullptr : loaded_library(name)) libraries.push_back(library);
  }
  return libraries;
}

bool library_exists(const std::string& name) {
  // A file that is there but not loaded gives no handle, and no error either.
  return loaded_library(name) != nullptr || dlerror() == nullptr;
}

std::string library_path(void* library) { return link_map_of(library).l_name; }

void redirect_import(void* library, const char* name, void* replacement) {
  const link_map& object = link_map_of(library);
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
