#include "fuzz/targets/target.hpp"

#include "core/fail.hpp"
#include "ingot/process.hpp"
#include "io/npy.hpp"

namespace ingot::fuzz {

std::vector<Target> all_targets() {
  return {npy_target(),   npz_target(),     safetensors_target(), table_target(),
          entry_target(), archive_target(), cubin_target(),       einsum_target()};
}

void require(bool holds, std::string_view property) {
  if (!holds) fail<std::logic_error>("this does not hold: {}", property);
}

ArrayBudget::ArrayBudget(int64_t bytes) { set_memory_limit(stats().bytes_in_use + bytes); }

ArrayBudget::~ArrayBudget() { set_memory_limit(INT64_MAX); }

std::string npy_bytes(const Array& a) {
  std::string bytes;
  files::npy::write([&](std::string_view piece) { bytes += piece; }, a);
  return bytes;
}

}  // namespace ingot::fuzz
