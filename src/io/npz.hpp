// NumPy's .npz format: a Zip archive of .npy files.
#pragma once

#include <iosfwd>
#include <map>
#include <string>
#include <string_view>

#include "ingot/array.hpp"

namespace ingot::files::npz {

using Arrays = std::map<std::string, Array>;

/// Reads the archive that fills `stream`, which can seek, onto the default device.
Arrays read(std::istream& stream, std::string_view context);

}  // namespace ingot::files::npz
