// The emulated GPU's memory, laid out so that mistakes show.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>

namespace ingot::emulator {

/// Fresh memory is all ones: a NaN in every float type.
inline constexpr int poison_byte = 0xff;

/// Each block has pages of its own between pages that fault, and ends within 64 bytes of the last.
/// The slack on either side is a red zone, which reads as garbage and shows a write afterwards.
class GuardedMemory {
 public:
  static constexpr size_t capacity = size_t{8} << 30;

  size_t bytes_free() const { return capacity - bytes_used_; }

  /// Null when there is no room.
  std::byte* allocate(size_t bytes);
  void free(std::byte* block);

  /// Empty if `address` is not within or beside a block.
  std::span<const std::byte> block_around(const std::byte* address) const;
  /// Throws a Fault unless the range lies within one block.
  void check_range(const std::byte* start, size_t bytes) const;
  /// Throws a Fault if a red zone of the block around `address`, if there is one, was written.
  void check_red_zones(const std::byte* address);
  /// Where `address` is, in relation to the block around it.
  std::string describe(const std::byte* address) const;

 private:
  struct Mapping {
    std::byte* start;
    size_t mapped_bytes;
    std::byte* block;
    size_t block_bytes;
  };

  const Mapping* mapping_around(const std::byte* address) const;

  std::map<const std::byte*, Mapping> mappings_;
  size_t bytes_used_ = 0;
};

}  // namespace ingot::emulator
