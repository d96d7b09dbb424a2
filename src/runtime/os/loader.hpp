// What Ingot asks of the dynamic loader. A library is a handle of dlopen's, and is never closed.
#pragma once

#include <dlfcn.h>

#include <string>
#include <vector>

namespace ingot::runtime {

/// Null unless the process has it already.
void* loaded_library(const std::string& name);
std::vector<void*> loaded_libraries();

/// Whether dlopen would find a file by this name. It runs none of its code.
bool library_exists(const std::string& name);

/// The file that a library came from.
std::string library_path(void* library);

/// From the library or one that it depends on. Null if they lack it, or the library is null.
template <class Function>
Function* find_function(void* library, const char* name) {
  return library != nullptr ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
}

/// From now on, the library's calls of the function `name` in another go to `replacement`.
void redirect_import(void* library, const char* name, void* replacement);

/// Makes dlclose leave the library or plugin that Ingot is part of in place, since Ingot's threads,
/// handlers and tables last as long as the process.
bool keep_ingot_loaded();

}  // namespace ingot::runtime
