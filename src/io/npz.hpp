// NumPy's .npz format: a Zip archive of .npy files.
#pragma once

#include <iosfwd>
#include <map>
#include <string>
#include <string_view>

#include "ingot/array.hpp"
#include "io/zip.hpp"

namespace ingot::files::npz {

using Arrays = std::map<std::string, Array>;

/// Reads the archive that fills `stream`, which can seek, onto the default device.
Arrays read(std::istream& stream, std::string_view context);

/// Writes a whole archive of arrays that the format can hold.
void write(zip::Writer& writer, const Arrays& arrays, zip::Method method);

}  // namespace ingot::files::npz
