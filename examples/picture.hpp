// Writes a matrix as a PNG picture, for the examples that draw.
#pragma once

#include <zlib.h>

#include <cstdint>
#include <fstream>
#include <ingot/ingot.hpp>
#include <stdexcept>
#include <string>
#include <vector>

namespace picture {

inline std::string big_endian(std::uint32_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16),
          static_cast<char>(value >> 8), static_cast<char>(value)};
}

inline std::string png_chunk(const std::string& type, const std::string& data) {
  const std::string body = type + data;
  const uLong crc = crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size());
  return big_endian(data.size()) + body + big_endian(crc);
}

inline std::string deflated(const std::vector<std::uint8_t>& bytes) {
  uLongf size = compressBound(bytes.size());
  std::string packed(size, '\0');
  if (compress(reinterpret_cast<Bytef*>(packed.data()), &size, bytes.data(), bytes.size()) !=
      Z_OK) {
    throw std::runtime_error("cannot compress the picture");
  }
  return packed.substr(0, size);
}

/// Values from 0 to 1 glow from black through red and yellow to white.
inline void save(const std::string& path, const ingot::Array& values) {
  using namespace ingot;
  const Array red_green_blue = clip(3 * values(_, _, newaxis) - arange(3, float32), 0, 1);
  const Array pixels = rint(255 * red_green_blue).astype(uint8).reshape({values.shape(0), -1});
  const Array rows = pad(pixels, {{0, 0}, {1, 0}});  // A leading 0 says that a row has no filter.

  const std::string eight_bit_colour{8, 2, 0, 0, 0};
  std::ofstream file(path, std::ios::binary);
  file << "\x89PNG\r\n\x1a\n"
       << png_chunk("IHDR",
                    big_endian(values.shape(1)) + big_endian(values.shape(0)) + eight_bit_colour)
       << png_chunk("IDAT", deflated(rows.to_vector<std::uint8_t>())) << png_chunk("IEND", "");
  if (!file.flush()) throw std::runtime_error("cannot write " + path);
}

}  // namespace picture
