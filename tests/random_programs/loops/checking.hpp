// Comparing a script's runs on the model and the library, and shrinking one that fails.
#pragma once

#include "random_programs/loops/statements.hpp"

namespace ingot::random_programs::loops {

/// What the model reads, or nothing if it refuses the script.
std::optional<std::vector<Sight>> sights_in_model(const Block& script);

/// How the library first differs from the model, if it does.
std::optional<std::string> script_mismatch(const Block& script);

/// A script with fewer statements and turns that still has a mismatch, in at most `attempts` runs.
Block shrink_script(Block script, int attempts);

}  // namespace ingot::random_programs::loops
