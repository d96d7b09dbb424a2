#include "emulator/guarded_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <span>

#include "core/fail.hpp"
#include "emulator/fault.hpp"

namespace ingot::emulator {
namespace {

constexpr size_t alignment = 64;
constexpr size_t guard_bytes = size_t{256} << 10;
constexpr size_t front_zone_bytes = 256;
constexpr int red_zone_byte = 0xfd;

size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

std::array<std::span<std::byte>, 2> red_zones(std::byte* block, size_t bytes) {
  return {std::span(block - front_zone_bytes, block),
          std::span(block + bytes, block + round_up(bytes, alignment))};
}

void paint(std::span<std::byte> zone) { std::memset(zone.data(), red_zone_byte, zone.size()); }

bool is_painted(std::span<const std::byte> zone) {
  return zone.empty() || (zone.front() == std::byte{red_zone_byte} &&
                          std::memcmp(zone.data(), zone.data() + 1, zone.size() - 1) == 0);
}

}  // namespace

std::byte* GuardedMemory::allocate(size_t bytes) {
  if (bytes == 0) fail<Fault>("an allocation of 0 bytes");
  if (bytes > bytes_free()) return nullptr;
  const size_t padded = round_up(bytes, alignment);
  const size_t usable = round_up(front_zone_bytes + padded, sysconf(_SC_PAGESIZE));
  const size_t mapped = usable + 2 * guard_bytes;
  auto* start =
      static_cast<std::byte*>(mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (start == MAP_FAILED) return nullptr;
  if (mprotect(start + guard_bytes, usable, PROT_READ | PROT_WRITE) != 0) {
    munmap(start, mapped);
    return nullptr;
  }

  std::byte* block = start + guard_bytes + usable - padded;
  std::memset(block, poison_byte, bytes);
  for (const auto zone : red_zones(block, bytes)) paint(zone);
  mappings_[start] = {start, mapped, block, bytes};
  bytes_used_ += bytes;
  return block;
}

void GuardedMemory::free(std::byte* block) {
  const Mapping* found = mapping_around(block);
  if (found == nullptr || found->block != block) fail<Fault>("a free of {}", describe(block));
  const Mapping mapping = *found;
  mappings_.erase(mapping.start);
  bytes_used_ -= mapping.block_bytes;
  munmap(mapping.start, mapping.mapped_bytes);
}

const GuardedMemory::Mapping* GuardedMemory::mapping_around(const std::byte* address) const {
  const auto next = mappings_.upper_bound(address);
  if (next == mappings_.begin()) return nullptr;
  const Mapping& mapping = std::prev(next)->second;
  return address < mapping.start + mapping.mapped_bytes ? &mapping : nullptr;
}

std::span<const std::byte> GuardedMemory::block_around(const std::byte* address) const {
  const Mapping* mapping = mapping_around(address);
  if (mapping == nullptr) return {};
  return {mapping->block, mapping->block_bytes};
}

void GuardedMemory::check_range(const std::byte* start, size_t bytes) const {
  const Mapping* mapping = mapping_around(start);
  if (mapping == nullptr || start < mapping->block ||
      start + bytes > mapping->block + mapping->block_bytes) {
    fail<Fault>("{} bytes from {} are out of bounds", bytes, describe(start));
  }
}

void GuardedMemory::check_red_zones(const std::byte* address) {
  const Mapping* mapping = mapping_around(address);
  if (mapping == nullptr) return;
  for (const auto zone : red_zones(mapping->block, mapping->block_bytes)) {
    if (is_painted(zone)) continue;
    paint(zone);
    fail<Fault>("a write just {} a block of {} bytes",
                zone.data() < mapping->block ? "before" : "after", mapping->block_bytes);
  }
}

std::string GuardedMemory::describe(const std::byte* address) const {
  const Mapping* mapping = mapping_around(address);
  if (mapping == nullptr) return "an address in no live block";
  return fmt::format("offset {} of a block of {} bytes", address - mapping->block,
                     mapping->block_bytes);
}

}  // namespace ingot::emulator
