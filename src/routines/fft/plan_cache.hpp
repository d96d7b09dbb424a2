// Keeps a library's plans for the transforms that were used last.
#pragma once

#include <algorithm>
#include <list>
#include <memory>

#include "routines/fft/transform.hpp"

namespace ingot::routines {

/// A plan holds tables that grow with its lengths, outside the pool. So both are bounded.
inline constexpr size_t most_transform_plans = 32;
inline constexpr int64_t most_planned_length = int64_t{1} << 25;

template <class Plan>
class TransformPlans {
 public:
  /// The plan that is known, or else a new one from `arguments`.
  std::shared_ptr<const Plan> get(const Transform& transform, auto&&... arguments) {
    std::vector<int64_t> key = transform.key();
    if (const auto known = std::ranges::find(entries_, key, &Entry::key); known != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, known);
      return known->plan;
    }
    int64_t length = 0;
    for (const int64_t extent : transform.lengths) length += extent;
    make_room(length);
    auto plan = std::make_shared<const Plan>(transform, arguments...);
    entries_.push_front({std::move(key), length, plan});
    return plan;
  }

 private:
  struct Entry {
    std::vector<int64_t> key;
    int64_t length;
    std::shared_ptr<const Plan> plan;
  };

  /// The latest always stays, since a long transform is often followed by its inverse.
  void make_room(int64_t length) {
    for (const Entry& entry : entries_) length += entry.length;
    while (entries_.size() >= most_transform_plans ||
           (entries_.size() > 1 && length > most_planned_length)) {
      length -= entries_.back().length;
      entries_.pop_back();
    }
  }

  /// The latest comes first.
  std::list<Entry> entries_;
};

}  // namespace ingot::routines
