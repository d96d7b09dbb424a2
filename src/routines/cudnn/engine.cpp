#include "routines/cudnn/engine.hpp"

#include <algorithm>

namespace ingot::routines {

EngineRanking::EngineRanking(const Cudnn& cudnn, Cudnn::Handle handle,
                             std::span<const Descriptor> operations)
    : cudnn_(cudnn),
      handle_(handle),
      graph_(cudnn, Cudnn::Kind::graph),
      heuristic_(cudnn, Cudnn::Kind::heuristic) {
  using enum Cudnn::Attribute;
  graph_.set(graph_handle, handle).set_parts(graph_operations, operations);
  if (!graph_.try_to_finalize()) return;
  heuristic_.set(heuristic_graph, graph_).set(heuristic_mode, Cudnn::HeuristicMode::a);
  if (!heuristic_.try_to_finalize()) return;
  configurations_ = heuristic_.parts(heuristic_results, Cudnn::Kind::configuration);
}

bool EngineRanking::next() {
  if (++current_ >= std::ssize(configurations_)) return false;
  notes_ = configurations_[current_]
               .part(Cudnn::Attribute::configuration_engine, Cudnn::Kind::engine)
               .notes(Cudnn::Attribute::engine_notes);
  return true;
}

bool EngineRanking::has(Cudnn::Note note) const { return std::ranges::count(notes_, note) > 0; }

std::optional<Engine> EngineRanking::build(std::vector<int64_t> tensor_ids) {
  using enum Cudnn::Attribute;
  Descriptor& configuration = configurations_[current_];
  Descriptor plan(cudnn_, Cudnn::Kind::plan);
  plan.set(plan_handle, handle_).set(plan_configuration, configuration);
  if (!plan.try_to_finalize()) return {};
  const int64_t bytes = plan.integer(plan_workspace_bytes);
  return Engine{std::move(configuration), std::move(plan), bytes, std::move(tensor_ids)};
}

}  // namespace ingot::routines
