// The data errors that have been found, until someone is told of them. Needs the graph's Lock.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "core/data_error.hpp"
#include "ingot/device.hpp"

namespace ingot::graph {

/// A point in the work of a stream.
struct Submission {
  Device device = Device::cpu();
  int stream = 0;
  /// It rises through the life of the process.
  uint64_t ticket = 0;

  /// Whether this is done once `later` is.
  bool precedes(const Submission& later) const {
    return device == later.device && stream == later.stream && ticket <= later.ticket;
  }
};

/// One occurrence of an error.
struct Report {
  DataError error;
  /// It spoils nothing, so a read throws it only while it is untold.
  bool is_skipped_write = false;
  bool is_told = false;
  /// The work that it came from, once it is published.
  std::optional<Submission> origin = {};
};
using ReportRef = std::shared_ptr<Report>;

/// Keeps the report for tell_published(), if it is not kept already.
void publish(const ReportRef& report, const Submission& origin);

/// The first untold error from the work up to `last`, or from any work. Later errors of the same
/// kind would give the same message, so they count as told too.
DataError tell_published(const std::optional<Submission>& last);

}  // namespace ingot::graph
