// The log of the errors that tests have checked, which scripts/check_messages.py reads.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string>
#include <typeinfo>

namespace ingot::test {

/// Call it once a test has found the message right. Each process has a file in the folder
/// INGOT_TEST_MESSAGE_DIR, with a type, a space, a message and a null byte for each error.
inline void note_checked(const std::exception& error) {
  const char* folder = std::getenv("INGOT_TEST_MESSAGE_DIR");
  if (folder == nullptr) return;
  const std::string path = std::string(folder) + '/' + std::to_string(getpid());
  std::FILE* file = std::fopen(path.c_str(), "a");
  if (file == nullptr) return;  // The script then reports the message as untested.
  std::fprintf(file, "%s %s%c", typeid(error).name(), error.what(), '\0');
  std::fclose(file);
}

}  // namespace ingot::test
