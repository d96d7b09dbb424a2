#include "schedule/stages.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <optional>
#include <tuple>

#include "schedule/kernel.hpp"
#include "schedule/lower.hpp"
#include "schedule/rows.hpp"
#include "schedule/summary.hpp"

namespace ingot::schedule {
namespace {

using graph::Instruction;
using graph::Kind;

/// An expression of indices and numbers alone is never worth a kernel if it is this short.
constexpr int most_trivial_operations = 16;

/// Counts stop here, far past any that decides something, so that their sums cannot overflow.
constexpr int64_t highest_count = int64_t{1} << 60;
SymInt capped(SymInt count) { return std::min<SymInt>(count, highest_count); }

/// One place where an inlined instruction would be evaluated.
struct Site {
  InstructionId stage;
  /// Numbers the views between the stage and here. Equal paths index alike, so they share.
  int path;
  SymInt evaluations;
  /// How many index maps lie along the path.
  int index_depth = 0;
  /// Whether the kernel has made room for the whole expression from here down.
  bool is_paid_for = false;

  bool is_same_as(const Site& other) const { return stage == other.stage && path == other.path; }
};

/// What the instructions that use an instruction do to it.
struct Usage {
  /// Whether a view broadcasts it, or a map of it.
  bool is_broadcast = false;
  /// Of all its views together.
  SymInt viewed_bytes = 0;
  /// The epoch of the first write to it.
  int overwritten_in = std::numeric_limits<int>::max();
};

class Stager {
 public:
  Stager(const graph::Program& program, const std::vector<Reason>& forced, const Target& target)
      : program_(program),
        target_(target),
        costs_(target.costs),
        summaries_(program.size()),
        usages_(program.size()),
        trivial_sizes_(program.size()),
        sites_(program.size()),
        kernel_sizes_(program.size()),
        inlined_(program.size()),
        sources_(program.size()),
        survives_(program.size()),
        is_required_(program.size()) {
    staging_.reasons = forced;
    staging_.is_stored.resize(program.size());
    staging_.is_retained.resize(program.size());
    staging_.is_overwritten.resize(program.size());
  }

  Staging run() && {
    for (InstructionId id = 0; id < program_.size(); ++id) learn(id);
    for (InstructionId id = program_.size() - 1; id >= 0; --id) decide(id);
    order_stages();
    return std::move(staging_);
  }

 private:
  SymInt row_length(InstructionId id) const { return domain_of(program_, id).row_length(); }

  /// A reason that holds wherever the instruction is used.
  Reason inherent_reason(InstructionId id) const {
    const Instruction& instruction = program_[id];
    if (instruction.kind == Kind::buffer) return Reason::buffer;
    if (instruction.is_root) return Reason::requested;
    if (instruction.is_write()) return Reason::write;
    if (instruction.kind == Kind::empty) return Reason::buffer;
    if (instruction.kind == Kind::call) return Reason::call;
    if (instruction.kind == Kind::reduce && row_length(id) > longest_short_row) {
      return Reason::long_reduction;
    }
    return staging_.reasons[id];
  }

  void learn(InstructionId id) {
    const Instruction& instruction = program_[id];
    summaries_[id] = summarize(program_, id, summaries_, staging_.reasons);
    if (instruction.is_write()) {
      staging_.is_overwritten[instruction.input_ids[0]] = true;
      int& first_write = usages_[instruction.input_ids[0]].overwritten_in;
      first_write = std::min(first_write, summaries_[id].epoch);
    }
    staging_.reasons[id] = inherent_reason(id);
    trivial_sizes_[id] = trivial_size_of(id);
    if (instruction.kind == Kind::view) {
      SymInt& viewed = usages_[instruction.input_ids[0]].viewed_bytes;
      viewed = capped(viewed + instruction.bytes());
    }
    if (instruction.kind == Kind::view || instruction.kind == Kind::map) {
      for (const InstructionId input : instruction.inputs()) {
        stage_broadcast_reductions(input, instruction.size);
      }
    }
  }

  std::optional<KernelSize> trivial_size_of(InstructionId id) const {
    if (staging_.reasons[id] != Reason::none || program_[id].kind == Kind::reduce) return {};
    KernelSize kernel_size = own_size(program_, id, 0, target_);
    for (const InstructionId input : program_[id].inputs()) {
      const std::optional<KernelSize>& given = trivial_sizes_[input];
      if (!given) return {};
      kernel_size += *given;
    }
    return kernel_size.operations <= most_trivial_operations ? std::optional(kernel_size)
                                                             : std::nullopt;
  }

  /// Views are always inlined, even in a full kernel, so they reserve no size for their input.
  bool pays_for(InstructionId consumer, InstructionId input) const {
    return trivial_sizes_[input] && !is_mere_view(consumer);
  }

  /// The room that a kernel keeps for an input: an argument, in case it is stored, or all it needs.
  KernelSize reserved_for(InstructionId consumer, InstructionId input) const {
    KernelSize kernel_size =
        pays_for(consumer, input) ? trivial_sizes_[input].value_or(KernelSize{}) : KernelSize{};
    kernel_size.width = std::max(kernel_size.width, one_argument.width);
    return kernel_size;
  }

  bool is_mere_view(InstructionId id) const {
    return program_[id].kind == Kind::view || program_[id].kind == Kind::bitcast;
  }

  /// A short reduction that is broadcast back along its rows, as in softmax, is one pass of a row
  /// kernel. Nested, it would be repeated for every element.
  void stage_broadcast_reductions(InstructionId source, SymInt broadcast_size) {
    if (program_[source].size >= broadcast_size) return;
    std::vector<InstructionId> beneath{source};
    while (!beneath.empty()) {
      const InstructionId id = beneath.back();
      beneath.pop_back();
      const Instruction& instruction = program_[id];
      if (std::exchange(usages_[id].is_broadcast, true)) continue;
      if (instruction.kind == Kind::map) {
        std::ranges::copy(instruction.inputs(), std::back_inserter(beneath));
      } else if (instruction.kind == Kind::reduce &&
                 program_[instruction.input_ids[0]].size == broadcast_size &&
                 !is_better_repeated(id, (row_length(id) - 1) * instruction.size)) {
        require(id, Reason::costly_to_repeat);
      }
    }
  }

  /// Whether a short reduction is worth a mapping of its own. Nested, each thread has a whole row:
  /// that wastes most of every memory transaction if rows are wide, and leaves no registers for
  /// vectors if they run across memory.
  bool needs_own_mapping(InstructionId id, const std::vector<Site>& sites) const {
    const graph::IterationDomain domain = domain_of(program_, id);
    const Instruction& input = program_[program_[id].input_ids[0]];
    if (domain.reduced == 0 || input.size < costs_.fewest_points) return false;
    const bool is_streamed = input.size <= summaries_[id].largest_source_bytes;
    const bool is_along_memory = has_axis(domain.reduced, rank(domain.shape) - 1);
    const SymInt row_bytes = domain.shape[-1] * info(input.dtype).bytes;
    // Plain consumers join its kernel. For the others its results are stored, and must be few.
    const bool costs_nothing = std::ranges::all_of(sites, [&](const Site& site) {
      const Instruction& consumer = program_[site.stage];
      return consumer.kind != Kind::reduce && !consumer.is_write() && site.path == 0;
    });
    if (!costs_nothing) {
      return is_streamed && is_along_memory && row_bytes > 2 * widest_row_of_a_thread &&
             input.bytes() > 8 * costs_.launch / costs_.byte;
    }
    if (is_along_memory) return is_streamed && row_bytes > widest_row_of_a_thread;
    return domain.row_length() > longest_row_beside_vectors;
  }

  /// Runs after every consumer of `id` has been decided.
  void decide(InstructionId id) {
    const Instruction& instruction = program_[id];
    drop_repeated_sites(id);
    const std::vector<Site> sites = std::move(sites_[id]);
    if (instruction.escapes) survives_[id] = true;

    Reason& reason = staging_.reasons[id];
    const bool is_needed =
        instruction.is_root || !sites.empty() || is_required_[id] || staging_.is_overwritten[id];
    if (!is_needed) reason = Reason::none;
    if (is_needed && reason == Reason::none) reason = reason_at_sites(id, sites);
    staging_.is_stored[id] = reason != Reason::none;
    staging_.is_retained[id] = survives_[id] && staging_.is_stored[id] && !is_optional(id);
    if (survives_[id] && !staging_.is_retained[id]) {
      for (const InstructionId input : instruction.inputs()) survives_[input] = true;
    }

    if (reason == Reason::none) {
      for (const Site& site : sites) {
        KernelSize& size = kernel_sizes_[site.stage];
        const KernelSize before = size;
        if (!site.is_paid_for)
          size += own_size(program_, id, site.index_depth, target_) - one_argument;
        visit_inputs(id, site);
        inlined_[site.stage].push_back({id, site.path, size - before});
      }
      return;
    }
    const bool is_recomputed = instruction.kind == Kind::scalar || instruction.kind == Kind::iota;
    for (const Site& site : sites) {
      if (!is_recomputed) sources_[site.stage].push_back(id);
    }
    if (instruction.kind == Kind::buffer) return;
    const KernelSize own = own_size(program_, id, 0, target_);
    kernel_sizes_[id] = {one_argument.width + own.width, 1, own.compile_cost};
    const SymInt points =
        instruction.is_write() ? element_count(domain_of(program_, id).shape) : instruction.size;
    visit_inputs(id, {id, 0, points});
  }

  /// Whether it has a stage only for speed, so that a kernel may keep it in registers.
  bool is_optional(InstructionId id) const {
    const Reason reason = staging_.reasons[id];
    if (reason != Reason::costly_to_repeat && reason != Reason::kernel_too_large) return false;
    // A reduction's own kernel sums in an order of its choosing, which nothing else could repeat.
    return program_[id].kind != Kind::reduce || row_length(id) <= longest_ordered_row ||
           !depends_on_order(static_cast<graph::Reducer>(program_[id].code), program_[id].dtype);
  }

  bool fits_at(InstructionId id, const Site& site) const {
    if (site.is_paid_for) return true;
    KernelSize added = own_size(program_, id, site.index_depth, target_);
    for (const InstructionId input : program_[id].inputs()) added += reserved_for(id, input);
    return (kernel_sizes_[site.stage] + added).fits();
  }

  /// A view may be far larger than its source, which is then the better thing to store.
  bool ends_chain_of_views(InstructionId id, const std::vector<Site>& sites) const {
    return program_[id].size <= program_[program_[id].input_ids[0]].size &&
           std::ranges::any_of(sites, [&](const Site& site) {
             return is_deep_index_map(program_[id], site.index_depth) && !fits_at(id, site);
           });
  }

  Reason reason_at_sites(InstructionId id, const std::vector<Site>& sites) const {
    const Instruction& instruction = program_[id];
    if (instruction.kind == Kind::scalar || instruction.kind == Kind::iota) return Reason::none;
    if (survives_[id] && instruction.was_assigned) return Reason::assigned;
    if (survives_[id] && instruction.was_demanded && is_worth_keeping(id, sites)) {
      return Reason::demanded_again;
    }
    if (would_force_a_copy(id, sites)) return Reason::read_before_write;
    if (is_mere_view(id)) {
      return ends_chain_of_views(id, sites) ? Reason::kernel_too_large : Reason::none;
    }
    if (is_written_and_read(id, sites)) return Reason::costly_to_repeat;
    if (is_costly_to_repeat(id, separate_sites(id, sites))) return Reason::costly_to_repeat;
    if (instruction.kind == Kind::reduce && needs_own_mapping(id, sites)) return Reason::wide_rows;
    const bool fits =
        std::ranges::all_of(sites, [&](const Site& site) { return fits_at(id, site); });
    return fits ? Reason::none : Reason::kernel_too_large;
  }

  /// Whether it is a value that one write stores and other stages go on from. Inlined, a recurrence
  /// that writes each of its steps would be computed from its start for every one.
  bool is_written_and_read(InstructionId id, const std::vector<Site>& sites) const {
    const auto writes_it = [&](const Site& site) {
      return program_[site.stage].kind == Kind::update && program_[site.stage].input_ids[1] == id;
    };
    return program_[id].kind == Kind::map && sites.size() > 1 &&
           std::ranges::any_of(sites, writes_it) &&
           std::ranges::all_of(sites, [](const Site& site) { return site.path == 0; });
  }

  /// Whether it is large, and far larger than what it is computed from.
  bool is_expansion(InstructionId id) const {
    return program_[id].bytes() > graph::always_affordable_bytes &&
           program_[id].bytes() > 8 * summaries_[id].largest_source_bytes;
  }

  /// A few evaluations, as for each coordinate of a pairwise force, are worth the memory they save.
  bool is_better_repeated(InstructionId id, SymInt repeats) const {
    return is_expansion(id) && summaries_[id].largest_source_bytes > 0 &&
           repeats <= 3 * program_[id].size;
  }

  /// Do not store a view of stored data, a cheap expansion such as all pairwise differences, or any
  /// expansion of which under 1/16 is read.
  bool is_worth_keeping(InstructionId id, const std::vector<Site>& sites) const {
    SymInt evaluations = 0;
    for (const Site& site : sites) evaluations = capped(evaluations + site.evaluations);
    if (is_expansion(id) && evaluations < program_[id].size / 16) return false;
    const NodeSummary& summary = summaries_[id];
    return summary.cost > (summary.computes && !is_expansion(id) ? 0 : 4 * costs_.hidden);
  }

  /// Whether it is a small part of a buffer that is overwritten before its consumers run.
  bool would_force_a_copy(InstructionId id, const std::vector<Site>& sites) const {
    if (program_[id].input_count == 0) return false;
    InstructionId old = program_[id].input_ids[0];
    if (program_[old].kind == Kind::bitcast) old = program_[old].input_ids[0];
    if (!staging_.is_overwritten[old] || program_[id].bytes() >= program_[old].bytes())
      return false;
    // One copy of the buffer is cheaper than the many large views of a stencil.
    const bool is_large = 16 * program_[id].bytes() > program_[old].bytes();
    if (is_large && usages_[old].viewed_bytes > program_[old].bytes()) {
      return false;
    }
    return survives_[id] || std::any_of(sites.begin(), sites.end(), [&](const Site& site) {
             const Instruction& consumer = program_[site.stage];
             const bool is_that_write = consumer.is_write() && consumer.input_ids[0] == old;
             return !is_that_write && summaries_[site.stage].epoch >= usages_[old].overwritten_in;
           });
  }

  /// Without the sites that will share a kernel with another, as those of `min(d, 1)` and
  /// `argmin(d, 1)` do. A map needs no such foresight, since its stage can join their kernel too.
  std::vector<Site> separate_sites(InstructionId id, std::vector<Site> sites) const {
    if (program_[id].kind != Kind::reduce) return sites;
    const auto kernel_of = [&](const Site& site) {
      const NodeSummary& stage = summaries_[site.stage];
      const InstructionId alone = program_[site.stage].is_write() ? site.stage : -1;
      return std::tuple(site.path, site.evaluations, stage.passes, stage.epoch, alone);
    };
    std::sort(sites.begin(), sites.end(),
              [&](auto& a, auto& b) { return kernel_of(a) < kernel_of(b); });
    const auto share = [&](auto& a, auto& b) { return kernel_of(a) == kernel_of(b); };
    sites.erase(std::unique(sites.begin(), sites.end(), share), sites.end());
    return sites;
  }

  bool is_costly_to_repeat(InstructionId id, const std::vector<Site>& sites) const {
    if (summaries_[id].cost <= costs_.hidden) return false;
    const SymInt fewest = costs_.fewest_points;
    SymInt repeats = -std::max(program_[id].size, fewest);
    for (const Site& site : sites) repeats = capped(repeats + std::max(site.evaluations, fewest));
    if (repeats <= 0 || is_better_repeated(id, repeats)) return false;
    const SymInt storing =
        costs_.launch +
        2 * costs_.byte * std::min<SymInt>(program_[id].bytes(), highest_count / 32);
    return repeats > storing / (summaries_[id].cost - costs_.hidden);
  }

  void visit_inputs(InstructionId id, const Site& site) {
    const Instruction& instruction = program_[id];
    for (int index = 0; index < instruction.input_count; ++index) {
      const InstructionId input = instruction.input_ids[index];
      if (index == 0 && instruction.is_write()) {
        require(input, Reason::written_to);
        sources_[id].push_back(input);
      } else if (instruction.kind == Kind::call) {
        require(input, Reason::read_by_call);
        sources_[id].push_back(input);
      } else if (reinterprets_memory(program_, id)) {
        require(input, Reason::reinterpreted);
        sources_[site.stage].push_back(input);
        kernel_sizes_[site.stage] += one_argument;
      } else {
        const bool moves = index == 0 || instruction.kind == Kind::join;
        Site inner = moves ? moved_through(id, index, site) : site;
        inner.is_paid_for |= pays_for(id, input);
        if (add_site(input, inner) && !site.is_paid_for) {
          kernel_sizes_[site.stage] += reserved_for(id, input);
        }
      }
    }
  }

  void require(InstructionId id, Reason reason) {
    is_required_[id] = true;
    if (staging_.reasons[id] == Reason::none) staging_.reasons[id] = reason;
  }

  /// The site of an input that `id` may read at other points than its own.
  Site moved_through(InstructionId id, int input, Site site) {
    const Instruction& instruction = program_[id];
    if (instruction.kind == Kind::map || instruction.kind == Kind::offset) return site;
    std::vector<SymInt> step{static_cast<int>(instruction.kind), instruction.number_count,
                             instruction.kind == Kind::gather ? instruction.input_ids[1] : input};
    std::ranges::copy(program_.attributes(id), std::back_inserter(step));
    std::ranges::copy(program_.numbers(id), std::back_inserter(step));
    site.path = paths_.try_emplace({site.path, std::move(step)}, paths_.size() + 1).first->second;
    if (instruction.kind == Kind::reduce) {
      // Only a stage's own reduction is long, and its input has a size.
      const bool is_vast = site.evaluations > highest_count / longest_short_row;
      site.evaluations = is_vast ? highest_count : site.evaluations * row_length(id);
    }
    if (is_index_map(instruction)) ++site.index_depth;
    return site;
  }

  /// Returns whether the site is new.
  bool add_site(InstructionId id, Site site) {
    if (program_[id].size == 1) site.path = 0;
    // Looking at the latest few catches most repeats early, and keeps the whole pass linear.
    constexpr std::ptrdiff_t latest = 8;
    std::vector<Site>& sites = sites_[id];
    const auto is_same = [&](const Site& other) { return other.is_same_as(site); };
    if (std::any_of(sites.end() - std::min(latest, std::ssize(sites)), sites.end(), is_same)) {
      return false;
    }
    sites.push_back(site);
    return true;
  }

  void drop_repeated_sites(InstructionId id) {
    std::vector<Site>& sites = sites_[id];
    std::sort(sites.begin(), sites.end(), [](const Site& a, const Site& b) {
      return std::tie(a.stage, a.path) < std::tie(b.stage, b.path);
    });
    const auto is_same = [](const Site& a, const Site& b) { return a.is_same_as(b); };
    sites.erase(std::unique(sites.begin(), sites.end(), is_same), sites.end());
  }

  /// Sorts by write epoch, then by dependency depth, so that stages that can merge are adjacent.
  void order_stages() {
    std::vector<int> depths(program_.size());
    for (InstructionId id = 0; id < program_.size(); ++id) {
      if (!staging_.is_stored[id] || program_[id].kind == Kind::buffer) continue;
      std::vector<InstructionId>& sources = sources_[id];
      std::sort(sources.begin(), sources.end());
      sources.erase(std::unique(sources.begin(), sources.end()), sources.end());
      for (const InstructionId source : sources) depths[id] = std::max(depths[id], depths[source]);
      if (program_[id].kind != Kind::empty) ++depths[id];
      staging_.stages.push_back(
          {id, std::move(sources), kernel_sizes_[id], std::move(inlined_[id])});
    }
    const auto rank_of = [&](const Stage& stage) {
      const InstructionId id = stage.result;
      return std::tuple(summaries_[id].epoch, !program_[id].is_write(), depths[id], id);
    };
    std::sort(staging_.stages.begin(), staging_.stages.end(),
              [&](const Stage& a, const Stage& b) { return rank_of(a) < rank_of(b); });
  }

  const graph::Program& program_;
  const Target& target_;
  const Costs& costs_;
  std::vector<NodeSummary> summaries_;
  std::vector<Usage> usages_;
  /// By the path before an instruction, and by that instruction's attributes and numbers.
  std::map<std::pair<int, std::vector<SymInt>>, int> paths_;
  /// Of each whole expression that is short and reads no memory, as the mask of a pad does.
  std::vector<std::optional<KernelSize>> trivial_sizes_;
  std::vector<std::vector<Site>> sites_;
  std::vector<KernelSize> kernel_sizes_;
  std::vector<std::vector<InlinedValue>> inlined_;
  std::vector<std::vector<InstructionId>> sources_;
  /// Whether something may still refer to it after the plan has run.
  std::vector<bool> survives_;
  /// Whether a consumer needs it in memory.
  std::vector<bool> is_required_;
  Staging staging_;
};

}  // namespace

std::string_view explanation(Reason reason) {
  switch (reason) {
    case Reason::buffer: return "it is a buffer";
    case Reason::requested: return "it was asked for";
    case Reason::assigned: return "it was assigned to an array that is still in use";
    case Reason::demanded_again: return "an array shows it and an earlier evaluation computed it";
    case Reason::write: return "it writes into part of an array";
    case Reason::written_to: return "part of it is then overwritten";
    case Reason::read_before_write: return "it reads elements that are then overwritten";
    case Reason::overlaps_write: return "it reads the array that it is written into";
    case Reason::long_reduction: return "a reduction must finish before other threads read it";
    case Reason::wide_rows: return "its rows are too wide to be read well inside another kernel";
    case Reason::reinterpreted: return "its bytes are read as elements of another size";
    case Reason::call: return "it comes from a routine that does not fuse";
    case Reason::read_by_call: return "a routine that does not fuse reads it";
    case Reason::costly_to_repeat: return "recomputing it for each reader would cost more";
    case Reason::kernel_too_large: return "the kernel that reads it is full";
    case Reason::frees_temporaries: return "that frees the many arrays that it is computed from";
    case Reason::none: break;
  }
  return "";
}

Staging choose_stages(const graph::Program& program, const std::vector<Reason>& forced,
                      const Target& target) {
  return Stager(program, forced, target).run();
}

}  // namespace ingot::schedule
