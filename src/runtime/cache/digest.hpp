// The hash that names and checksums cache entries.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "runtime/cache/embedded_files.hpp"

namespace ingot::runtime {

/// 64-bit FNV-1a over a list of strings. It guards against accidents, not against forgery.
class Digest {
 public:
  Digest& add(std::string_view bytes) {
    mix(bytes.size());
    for (const char byte : bytes) mix(static_cast<unsigned char>(byte));
    return *this;
  }

  Digest& add(std::span<const EmbeddedFile> files) {
    for (const EmbeddedFile& file : files) add(file.path).add(file.text);
    return *this;
  }

  uint64_t value() const { return state_; }

  static constexpr size_t text_length = 16;
  static constexpr std::string_view text_digits = "0123456789abcdef";

  std::string text() const {
    std::string result;
    for (int shift = 60; shift >= 0; shift -= 4) result += text_digits[(state_ >> shift) & 0xf];
    return result;
  }

 private:
  void mix(uint64_t value) { state_ = (state_ ^ value) * 0x100000001b3; }

  uint64_t state_ = 0xcbf29ce484222325;
};

}  // namespace ingot::runtime
