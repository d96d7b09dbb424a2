// The command line of `ingot`.
#include <CLI/CLI.hpp>
#include <cstdio>

#include "cache_commands.hpp"
#include "ingot/process.hpp"

namespace ingot::tool {
namespace {

struct CacheArguments {
  std::optional<std::string> folder;
  ListOptions listing;
  std::string id;
  bool wants_source = false;
  bool wants_ptx = false;
  bool repairs = false;
  std::optional<std::string> max_size;
  std::optional<std::string> older_than;
};

void add_cache_commands(CLI::App& app, CacheArguments& given) {
  CLI::App* cache = app.add_subcommand("cache", "Look into the kernel cache, and keep it small");
  cache->require_subcommand(1);
  const auto add_folder = [&](CLI::App* to) {
    return to->add_option("--dir", given.folder, "The cache's folder, in place of INGOT_CACHE_DIR");
  };
  add_folder(&app);
  add_folder(cache);
  const auto add = [&](const char* name, const char* help, auto action) {
    CLI::App* command = cache->add_subcommand(name, help);
    add_folder(command);
    return command->callback([&given, action] { action(open_cache(given.folder)); });
  };

  CLI::App* command = add("list", "A line for each kernel",
                          [&given](const DiskCache& in) { list(in, given.listing); });
  command->add_option("--sort", given.listing.order, "The latest, first, largest or slowest on top")
      ->check(CLI::IsMember({"used", "name", "size", "compile"}));
  command->add_option("--name", given.listing.name, "Only kernels whose name contains this");
  command->add_option("--target", given.listing.target, "Only kernels whose target contains this");
  command->add_flag("--json", given.listing.as_json, "Print an array of objects");

  command = add("show", "What a kernel computes, and how", [&given](const DiskCache& in) {
    const Detail code = given.wants_ptx ? Detail::ptx : Detail::source;
    show(in, given.id, given.wants_source || given.wants_ptx ? code : Detail::summary);
  });
  command->add_option("id", given.id, "Any unique start of the kernel's id")->required();
  CLI::Option* source = command->add_flag("--source", given.wants_source, "Print only its source");
  command->add_flag("--ptx", given.wants_ptx, "Print only its PTX")->excludes(source);

  add("stats", "Totals for the whole cache", print_stats);

  command = add("verify", "Check every kernel; fail if one is damaged",
                [&given](const DiskCache& in) { verify(in, given.repairs); });
  command->add_flag("--repair", given.repairs, "Remove the damaged ones");

  command = add("prune", "Remove the least recently used kernels",
                [&given](const DiskCache& in) { prune(in, given.max_size, given.older_than); });
  command->add_option("--max-size", given.max_size, "Until this much is left, such as 500M");
  command->add_option("--older-than", given.older_than, "Those unused for this long, such as 30d");

  add("clear", "Remove every kernel", clear);
}

int run(int argc, char** argv) {
  CLI::App app("Tools for programs that use Ingot.", "ingot");
  app.set_version_flag("--version", version());
  app.require_subcommand(1);
  CacheArguments cache_arguments;
  add_cache_commands(app, cache_arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error);
  }
  return 0;
}

}  // namespace
}  // namespace ingot::tool

int main(int argc, char** argv) {
  try {
    return ingot::tool::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "ingot: %s\n", error.what());
    return 1;
  }
}
