// Taint tracking: the data errors that a stored value depends on. Needs the graph's Lock.
//
// A kernel writes an error to a flag, which the host can read only once the kernel has ended. Until
// then a taint is *open*: it lists the flags and the earlier taints that it derives from. Whoever
// has waited for the value settles it, and has thereby waited for all of those too.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "graph/byte_set.hpp"
#include "graph/damage.hpp"
#include "graph/reports.hpp"

namespace ingot::graph {

class Taint;
/// Null for a value that is known to be healthy.
using TaintRef = std::shared_ptr<Taint>;

/// How a value was computed from tainted ones.
struct Derivation {
  struct Cause {
    TaintRef taint;
    Damage fate = Damage::made_up;
  };

  /// The elements that a write replaces, in a buffer of `buffer_bytes`.
  struct Overwrite {
    Layout layout;
    int64_t item_bytes;
    int64_t buffer_bytes;
    /// The layout is written at each of these further offsets.
    std::vector<int64_t> offsets = {0};
  };

  /// Earlier errors come first, since they may be the reason for later ones.
  std::vector<Cause> causes;
  /// Of a write, the taint of the old value.
  TaintRef old = {};
  std::optional<Overwrite> overwrite = {};
  /// The value leaves Ingot, so an error in it is news even if it was told before.
  bool reports_again = false;
};

class Taint {
 public:
  /// A flag that does `damage` if a kernel writes to it. It is only ever a cause of other taints.
  Taint(std::shared_ptr<const volatile DataError> flag, Damage damage);
  /// Of the result of the work `origin`.
  Taint(Derivation derivation, const Submission& origin);

  bool is_open() const { return is_open_; }
  const Submission& origin() const { return origin_; }
  /// Whether it is known that no read would throw.
  bool is_clear() const;
  /// Whether it may spoil a value that derives from it with this fate. Once settled, it is exact.
  bool may_spoil(Damage fate = Damage::made_up) const;
  /// Whether a value that derives from it alone would get an equal taint.
  bool is_kept_by(Damage fate) const;

  /// Call it once the value is known to be complete.
  void settle();

  // These two are for a settled one.

  /// The error that spoilt the value, if any.
  DataError spoiler() const { return spoiler_; }
  /// What a read of the value must throw, if anything. Its reports then count as told.
  DataError tell();

 private:
  void read_flag();
  void derive();
  /// Gives whether the cause spoils this value.
  bool absorb(const Taint& cause, Damage fate);
  void report_anew(DataError error, bool is_skipped_write);
  void keep(const ReportRef& report);
  const Report* untold_skip() const;

  bool is_open_ = true;
  bool is_flag_ = false;
  std::shared_ptr<const volatile DataError> flag_;
  Derivation derivation_;
  Submission origin_;

  // While it is open, these say what may turn out.
  bool has_bad_positions_ = false;
  bool has_made_up_elements_ = false;
  bool is_partial_ = false;

  DataError spoiler_ = DataError::none;
  /// If it is partial, what is left to overwrite before the value is healthy again.
  ByteSet spoilt_bytes_;
  std::vector<ReportRef> reports_;
};

}  // namespace ingot::graph
