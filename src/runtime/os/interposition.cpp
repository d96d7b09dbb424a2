#include "runtime/os/interposition.hpp"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <cstring>
#include <span>
#include <string_view>

#include "runtime/os/shared_object.hpp"

namespace ingot::runtime {

/// The linker defines it.
[[gnu::visibility("hidden")]] extern const Elf64_Ehdr own_elf_header asm("__ehdr_start");

namespace {

/// 0 if the dynamic section has no such entry.
uintptr_t dynamic_entry(const link_map& object, Elf64_Sxword tag) {
  const Elf64_Dyn* entry = object.l_ld;
  while (entry->d_tag != tag && entry->d_tag != DT_NULL) ++entry;
  return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

std::span<const Elf64_Rela> relocations(const link_map& object, Elf64_Sxword table,
                                        Elf64_Sxword size) {
  return {reinterpret_cast<const Elf64_Rela*>(dynamic_entry(object, table)),
          dynamic_entry(object, size) / sizeof(Elf64_Rela)};
}

void patch_offset_table(const link_map& object, Interposition interposition) {
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(dynamic_entry(object, DT_SYMTAB));
  const auto* names = reinterpret_cast<const char*>(dynamic_entry(object, DT_STRTAB));
  // The second table has the calls of code built with -fno-plt, after those that name no symbol.
  for (const auto table :
       {relocations(object, DT_JMPREL, DT_PLTRELSZ),
        relocations(object, DT_RELA, DT_RELASZ).subspan(dynamic_entry(object, DT_RELACOUNT))}) {
    for (const Elf64_Rela& relocation : table) {
      const char* name = names + symbols[ELF64_R_SYM(relocation.r_info)].st_name;
      if (std::strcmp(name, interposition.symbol) != 0) continue;
      // The loader may have made the global offset table read-only.
      const uintptr_t slot = object.l_addr + relocation.r_offset;
      const uintptr_t page = slot - slot % sysconf(_SC_PAGESIZE);
      if (mprotect(reinterpret_cast<void*>(page), 1, PROT_READ | PROT_WRITE) == 0) {
        *reinterpret_cast<void**>(slot) = interposition.replacement;
      }
    }
  }
}

/// A shared object with no code, which depends on the library at `path`. The loader calls `hook`
/// once it has relocated that library, and before any constructor, as for `ld -z initfirst`.
std::string stub_image(const std::string& path, void (*hook)()) {
  struct Stub {
    Elf64_Ehdr header;
    std::array<Elf64_Phdr, 3> segments;
    std::array<Elf64_Dyn, 8> dynamic;
    Elf64_Sym null_symbol;
    void (*constructor)();
  } stub{};
  const std::string names = '\0' + path + '\0';
  const size_t size = sizeof stub + names.size();

  stub.header = own_elf_header;  // For its class, byte order and machine.
  stub.header.e_type = ET_DYN;
  stub.header.e_phoff = offsetof(Stub, segments);
  stub.header.e_phnum = stub.segments.size();
  stub.header.e_entry = stub.header.e_shoff = stub.header.e_shnum = stub.header.e_shstrndx = 0;
  const auto segment = [](Elf64_Word type, size_t start, size_t bytes, size_t alignment) {
    return Elf64_Phdr{type, PF_R | PF_W, start, start, start, bytes, bytes, alignment};
  };
  stub.segments = {
      segment(PT_LOAD, 0, size, sysconf(_SC_PAGESIZE)),
      segment(PT_DYNAMIC, offsetof(Stub, dynamic), sizeof stub.dynamic, alignof(Elf64_Dyn)),
      segment(PT_GNU_STACK, 0, 0, 0)};  // Or the loader makes every stack executable.
  stub.dynamic = {{{DT_NEEDED, {1}},
                   {DT_STRTAB, {sizeof stub}},
                   {DT_STRSZ, {names.size()}},
                   {DT_SYMTAB, {offsetof(Stub, null_symbol)}},
                   {DT_INIT_ARRAY, {offsetof(Stub, constructor)}},
                   {DT_INIT_ARRAYSZ, {sizeof stub.constructor}},
                   {DT_FLAGS_1, {DF_1_INITFIRST}},
                   {DT_NULL, {0}}}};
  stub.constructor = hook;
  return std::string(reinterpret_cast<const char*>(&stub), sizeof stub) + names;
}

struct Request {
  std::string_view path;
  Interposition interposition;
};

/// A constructor takes no arguments of ours, but runs on the thread that loads.
constinit thread_local Request current_request{};

/// It runs under the loader's lock, so the list holds still. New objects go at its end.
void patch_new_library() {
  for (const link_map* object = own_link_map(); object != nullptr; object = object->l_next) {
    if (std::string_view(object->l_name).ends_with(current_request.path)) {
      patch_offset_table(*object, current_request.interposition);
    }
  }
}

}  // namespace

DynamicLibrary load_interposed(const std::string& path, Interposition interposition) {
  current_request = {path, interposition};
  const auto stub = load_image(stub_image(path, patch_new_library));
  DynamicLibrary library(path);
  // The process may have had it already, under any name.
  if (library) patch_offset_table(library.map(), interposition);
  return library;
}

}  // namespace ingot::runtime
