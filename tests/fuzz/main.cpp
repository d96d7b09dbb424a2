// libFuzzer's side of the targets.
//
//   ingot-fuzz                                   lists the targets
//   ingot-fuzz TARGET CORPUS [-OPTION=VALUE...]  adds the seeds to the folder CORPUS, and searches
//   ingot-fuzz TARGET FILE                       runs one input
#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "fuzz/targets/target.hpp"
#include "runtime/cache/digest.hpp"
#include "runtime/os/files.hpp"

namespace {

using namespace ingot;

fuzz::Target chosen;

void write_seeds(const std::filesystem::path& corpus) {
  for (const std::string& seed : chosen.seeds()) {
    const std::string name = "seed-" + runtime::Digest().add(seed).text();
    fuzz::require(runtime::write_file(corpus / name, seed), "the corpus can be written to");
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  char** words = *arguments;
  for (const fuzz::Target& target : fuzz::all_targets()) {
    if (*count == 1) fmt::print("{}\n", target.name);
    if (*count > 2 && words[1] == target.name) chosen = target;
  }
  if (*count == 1) std::exit(EXIT_SUCCESS);
  if (chosen.run == nullptr) {
    fmt::print(stderr, "Usage: ingot-fuzz [TARGET CORPUS|FILE [-OPTION=VALUE...]]\n");
    std::exit(2);
  }
  if (std::filesystem::is_directory(words[2])) write_seeds(words[2]);
  setenv("INGOT_POOL", "0", 1);  // So that the sanitizer knows each array's bounds.
  words[1] = words[0];
  ++*arguments;
  --*count;
  return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  chosen.run({bytes, size});
  return 0;
}
