// The fixture that the tests of loadtxt and savetxt share.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <ingot/ingot.hpp>
#include <string>

#include "support/files.hpp"

namespace ingot::test {

class TableFile : public testing::Test {
 protected:
  std::string written(const Array& a, const SaveTextOptions& options = {}) const {
    savetxt(file, a, options);
    return file_contents(file);
  }

  const ScratchDirectory scratch;
  const std::filesystem::path file = scratch / "table.txt";
};

}  // namespace ingot::test
