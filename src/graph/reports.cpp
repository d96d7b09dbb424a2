#include "graph/reports.hpp"

#include <algorithm>
#include <vector>

namespace ingot::graph {
namespace {

struct Published {
  std::vector<ReportRef> reports;
  size_t size_to_prune_at = 64;
};

/// Never destroyed, since global arrays outlive static destructors.
Published& published() {
  static auto* const instance = new Published;
  return *instance;
}

/// Of the reports whose arrays are gone, one of each kind on each stream can stand for the rest.
void prune(std::vector<ReportRef>& reports) {
  std::vector<const Report*> ownerless;
  std::erase_if(reports, [&](const ReportRef& report) {
    if (report->is_told || report.use_count() > 1) return report->is_told;
    const bool is_repeat = std::ranges::any_of(ownerless, [&](const Report* earlier) {
      return earlier->error == report->error && earlier->origin->precedes(*report->origin);
    });
    if (!is_repeat) ownerless.push_back(report.get());
    return is_repeat;
  });
}

}  // namespace

void publish(const ReportRef& report, const Submission& origin) {
  if (report->origin) return;
  report->origin = origin;
  Published& all = published();
  all.reports.push_back(report);
  if (all.reports.size() < all.size_to_prune_at) return;
  prune(all.reports);
  all.size_to_prune_at = 2 * all.reports.size() + Published().size_to_prune_at;
}

DataError tell_published(const std::optional<Submission>& last) {
  DataError told = DataError::none;
  std::erase_if(published().reports, [&](const ReportRef& report) {
    if (!report->is_told && (!last || report->origin->precedes(*last))) {
      if (told == DataError::none) told = report->error;
      report->is_told = report->error == told;
    }
    return report->is_told;
  });
  return told;
}

}  // namespace ingot::graph
