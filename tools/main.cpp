// The command line of `ingot`.
#include <CLI/CLI.hpp>
#include <cstdio>

#include "cache_commands.hpp"
#include "doctor.hpp"
#include "ingot/process.hpp"

namespace ingot::tool {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", version());
    app_.footer("Start with `ingot doctor`, and `ingot cache list` once a program has run.");
    cache_ = add(app_, "cache", "Look into the kernel cache, keep it small, and move it");
    add_folder(app_);
    add_looking_commands();
    add_shrinking_commands();
    add_moving_commands();
    add(app_, "doctor", "What Ingot finds on this machine, and how to get what is missing")
        ->callback([this] { doctor(folder_); });
  }

  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error);
    }
    // CLI11's own demand for a subcommand would hide the name of a misspelt one.
    if (!(cache_->parsed() ? *cache_ : app_).get_subcommands().empty()) return 0;
    std::fprintf(stderr, "A subcommand is required.\n\n%s", app_.help().c_str());
    return 1;
  }

 private:
  void add_folder(CLI::App& command) {
    command.add_option("--dir", folder_, "The cache's folder, in place of INGOT_CACHE_DIR")
        ->type_name("FOLDER");
  }

  CLI::App* add(CLI::App& parent, const char* name, const char* help) {
    CLI::App* command = parent.require_subcommand(0, 1)->add_subcommand(name, help)->footer("");
    add_folder(*command);
    return command;
  }

  CLI::App* add_to_cache(const char* name, const char* help,
                         const std::function<void(DiskCache&)>& action) {
    return add(*cache_, name, help)->callback([this, action] {
      DiskCache cache = open_cache(folder_);
      action(cache);
    });
  }

  void add_filter(CLI::App& command) {
    command.add_option("--name", filter_.name, "Only kernels whose name contains this");
    command.add_option("--target", filter_.target, "Only kernels whose target contains this");
  }

  void add_looking_commands() {
    CLI::App* command = add_to_cache("list", "A line for each kernel",
                                     [this](DiskCache& cache) { list(cache, filter_, listing_); });
    command->add_option("--sort", listing_.order, "The latest, first, largest or slowest on top")
        ->check(CLI::IsMember({"used", "name", "target", "size", "compile"}));
    command->add_flag("--reverse", listing_.is_reversed, "The other way up");
    add_filter(*command);
    command->add_flag("--json", listing_.as_json, "Print an array of objects");

    command = add_to_cache("show", "What a kernel computes, and how",
                           [this](DiskCache& cache) { show(cache, id_, detail_); });
    command->add_option("id", id_, "Any unique start of the kernel's id")->required();
    const auto add_detail = [&](const char* flag, Detail detail, const char* help) {
      return command->add_flag_callback(
          flag, [this, detail] { detail_ = detail; }, help);
    };
    CLI::Option* source = add_detail("--source", Detail::source, "Print only its source");
    CLI::Option* ptx = add_detail("--ptx", Detail::ptx, "Print only its PTX")->excludes(source);
    add_detail("--asm", Detail::assembly, "Print only its machine code")->excludes(source, ptx);

    add_to_cache("stats", "Totals for the whole cache, and for each target", print_stats);
  }

  void add_shrinking_commands() {
    CLI::App* command = add_to_cache("verify", "Check every kernel; fail if one is damaged",
                                     [this](DiskCache& cache) { verify(cache, repairs_); });
    command->add_flag("--repair", repairs_, "Remove the damaged ones");

    command = add_to_cache("prune", "Remove the least recently used kernels",
                           [this](DiskCache& cache) { prune(cache, max_size_, older_than_); });
    command->add_option("--max-size", max_size_, "Until this much is left, such as 500M")
        ->type_name("SIZE");
    command->add_option("--older-than", older_than_, "Those unused for this long, such as 30d")
        ->type_name("AGE");

    add_to_cache("clear", "Remove every kernel", clear);
  }

  void add_moving_commands() {
    CLI::App* command =
        add_to_cache("export", "Pack the kernels into one file, for a machine with no compiler",
                     [this](DiskCache& cache) { export_archive(cache, filter_, archive_); });
    command->add_option("file", archive_, "The archive to write")->required();
    add_filter(*command);

    command = add_to_cache("import", "Add the kernels of an exported file that you trust",
                           [this](DiskCache& cache) { import_archive(cache, archive_); });
    command->add_option("file", archive_, "The archive to read")->required();
  }

  CLI::App app_{"Tools for programs that use Ingot.", "ingot"};
  CLI::App* cache_ = nullptr;

  std::optional<std::string> folder_;
  Filter filter_;
  ListOptions listing_;
  std::string id_;
  Detail detail_ = Detail::summary;
  bool repairs_ = false;
  std::optional<std::string> max_size_;
  std::optional<std::string> older_than_;
  std::string archive_;
};

}  // namespace
}  // namespace ingot::tool

int main(int argc, char** argv) {
  try {
    const int status = ingot::tool::CommandLine().run(argc, argv);
    if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category(), "stdout");
    return status;
  } catch (const std::exception& error) {
    std::fflush(stdout);
    std::fprintf(stderr, "ingot: %s\n", error.what());
    return 1;
  }
}
