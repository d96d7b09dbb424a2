// From a mapped CPU kernel to Bytecode.
#pragma once

#include "codegen/generate.hpp"

namespace ingot::interpreter {

/// Gives `launch`, which has the kernel's source, its baseline. There is none for a user's text.
void add_baseline(const schedule::Kernel& kernel, const schedule::CpuMapping& mapping,
                  codegen::Launchable& launch);

}  // namespace ingot::interpreter
