#include "binary.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/fail.hpp"
#include "runtime/os/environment.hpp"
#include "runtime/os/subprocess.hpp"

namespace ingot::tool {
namespace {

/// A record of a cubin's .nv.info section starts with this.
struct InfoHeader {
  uint8_t format;
  uint8_t attribute;
  /// The length of what follows in the sized format, and a value in the others.
  uint16_t length;
};
constexpr uint8_t sized_format = 0x04;
constexpr uint8_t register_count_attribute = 0x2f;
constexpr uint8_t stack_size_attribute = 0x12;

struct FunctionInfo {
  uint32_t symbol;
  uint32_t value;
};

std::string_view bytes_from(std::string_view bytes, uint64_t offset) {
  return bytes.substr(std::min<uint64_t>(offset, bytes.size()));
}

/// Whatever lies beyond the bytes reads as zero.
template <class Record>
Record record_at(std::string_view bytes, uint64_t offset) {
  Record record{};
  bytes_from(bytes, offset).copy(reinterpret_cast<char*>(&record), sizeof record);
  return record;
}

bool is_elf(std::string_view binary) { return binary.starts_with(ELFMAG); }

bool is_cubin(std::string_view binary) {
  return is_elf(binary) && record_at<Elf64_Ehdr>(binary, 0).e_machine == EM_CUDA;
}

/// There is a record for each function, and the kernel's covers those that it calls.
void read_info(std::string_view records, GpuResources& resources) {
  while (!records.empty()) {
    const auto header = record_at<InfoHeader>(records, 0);
    const bool is_sized = header.format == sized_format;
    const int64_t value = is_sized ? record_at<FunctionInfo>(records, sizeof header).value : 0;
    if (header.attribute == register_count_attribute) {
      resources.registers = std::max(resources.registers, value);
    } else if (header.attribute == stack_size_attribute) {
      resources.stack_bytes = std::max(resources.stack_bytes, value);
    }
    records = bytes_from(records, sizeof header + (is_sized ? header.length : 0));
  }
}

std::string first_program(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (std::string path = runtime::find_program(name); !path.empty()) return path;
  }
  return "";
}

}  // namespace

std::optional<GpuResources> gpu_resources(std::string_view binary) {
  if (!is_cubin(binary)) return std::nullopt;
  const auto header = record_at<Elf64_Ehdr>(binary, 0);
  const auto section_at = [&](uint64_t index) {
    return record_at<Elf64_Shdr>(binary, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  const std::string_view names = bytes_from(binary, section_at(header.e_shstrndx).sh_offset);

  constexpr size_t longest_compared = 32;
  GpuResources resources;
  std::string_view info;
  const uint64_t sections = std::min<uint64_t>(header.e_shnum, binary.size() / sizeof(Elf64_Shdr));
  for (uint64_t index = 0; index < sections; ++index) {
    const Elf64_Shdr section = section_at(index);
    std::string_view name = bytes_from(names, section.sh_name).substr(0, longest_compared);
    name = name.substr(0, name.find('\0'));
    if (name == ".nv.info") {
      info = bytes_from(binary, section.sh_offset).substr(0, section.sh_size);
    } else if (name.starts_with(".nv.shared.") && !name.starts_with(".nv.shared.reserved.")) {
      resources.shared_bytes = static_cast<int64_t>(std::min<uint64_t>(section.sh_size, INT64_MAX));
    }
  }
  read_info(info, resources);
  return resources;
}

Disassembler cpu_disassembler() {
  return {"objdump", first_program({"objdump", "llvm-objdump"}),
          "install binutils (apt install binutils)"};
}

Disassembler gpu_disassembler() {
  std::vector<std::string> names{"nvdisasm"};
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const auto prefix = runtime::environment_text(variable)) {
      names.push_back(*prefix + "/bin/nvdisasm");
    }
  }
  names.insert(names.end(), {"/usr/local/cuda/bin/nvdisasm", "/opt/cuda/bin/nvdisasm"});
  return {"nvdisasm", first_program(names),
          "install the CUDA toolkit or its cuda-nvdisasm package, and put it on the PATH"};
}

std::string disassemble(const runtime::CacheEntry& entry) {
  const std::string& binary = entry.code.binary;
  if (!is_elf(binary)) {
    fail<ValueError>(
        "the entry holds no machine code{}",
        entry.code.ptx.empty() ? "" : ": the driver compiles its PTX, which --ptx prints");
  }
  const bool is_for_gpu = is_cubin(binary);
  const Disassembler tool = is_for_gpu ? gpu_disassembler() : cpu_disassembler();
  if (tool.path.empty()) fail<IoError>("--asm needs {}: {}", tool.name, tool.advice);

  const runtime::ScratchFolder folder;
  folder.write("kernel", binary);
  std::vector<std::string> command{tool.path, "--print-code", "kernel"};
  if (!is_for_gpu)
    command = {tool.path, "--disassemble", "--demangle", "--no-show-raw-insn", "kernel"};
  const auto outcome = folder.run(command);
  if (!outcome.succeeded) fail<IoError>("{} failed:\n{}", tool.path, outcome.output);
  return outcome.output;
}

}  // namespace ingot::tool
