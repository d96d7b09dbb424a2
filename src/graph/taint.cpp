#include "graph/taint.hpp"

#include <algorithm>
#include <utility>

namespace ingot::graph {

Taint::Taint(std::shared_ptr<const volatile DataError> flag, Damage damage)
    : is_flag_(true),
      flag_(std::move(flag)),
      has_bad_positions_(damage == Damage::bad_position),
      has_made_up_elements_(damage == Damage::made_up) {}

Taint::Taint(Derivation derivation, const Submission& origin)
    : derivation_(std::move(derivation)), origin_(origin) {
  const auto foresee = [&](const Taint& cause, Damage fate) {
    has_bad_positions_ |= cause.has_bad_positions_ && fate == Damage::bad_position;
    has_made_up_elements_ |=
        cause.has_made_up_elements_ || (cause.has_bad_positions_ && fate == Damage::made_up);
  };
  for (const auto& [cause, fate] : derivation_.causes) foresee(*cause, fate);
  if (derivation_.old) foresee(*derivation_.old, Damage::made_up);
  is_partial_ = derivation_.overwrite || (derivation_.old && derivation_.old->is_partial_);
}

bool Taint::is_clear() const {
  return !is_open_ && spoiler_ == DataError::none && untold_skip() == nullptr;
}

bool Taint::may_spoil(Damage fate) const {
  return has_made_up_elements_ || (has_bad_positions_ && spoils(fate));
}

bool Taint::is_kept_by(Damage fate) const {
  return !is_flag_ && !is_partial_ && (!has_bad_positions_ || fate == Damage::bad_position);
}

/// With a stack of its own, since a GPU may be thousands of launches behind.
void Taint::settle() {
  if (!is_open_) return;
  std::vector<Taint*> stack{this};
  while (!stack.empty()) {
    Taint& taint = *stack.back();
    const size_t height = stack.size();
    const auto settle_first = [&](const TaintRef& earlier) {
      if (earlier && earlier->is_open_) stack.push_back(earlier.get());
    };
    for (const Derivation::Cause& cause : taint.derivation_.causes) settle_first(cause.taint);
    settle_first(taint.derivation_.old);
    if (stack.size() > height) continue;
    stack.pop_back();
    if (!std::exchange(taint.is_open_, false)) continue;
    taint.is_flag_ ? taint.read_flag() : taint.derive();
  }
}

DataError Taint::tell() {
  DataError error = spoiler_;
  if (error == DataError::none) {
    const Report* skip = untold_skip();
    if (skip == nullptr) return error;
    error = skip->error;
  }
  for (const ReportRef& report : reports_) report->is_told = true;
  reports_.clear();
  return error;
}

void Taint::read_flag() {
  spoiler_ = *std::exchange(flag_, nullptr);
  if (spoiler_ == DataError::none) {
    has_bad_positions_ = has_made_up_elements_ = false;
  } else {
    reports_.push_back(std::make_shared<Report>(Report{spoiler_}));
  }
}

void Taint::derive() {
  const Derivation derivation = std::exchange(derivation_, {});
  const auto& [causes, old, overwrite, reports_again] = derivation;
  has_bad_positions_ = has_made_up_elements_ = false;
  bool is_spoilt_anew = false;
  for (const auto& [cause, fate] : causes) is_spoilt_anew |= absorb(*cause, fate);
  if (reports_again && is_spoilt_anew) report_anew(spoiler_, /*is_skipped_write=*/false);
  const bool was_spoilt = old && absorb(*old, Damage::made_up);

  if (!overwrite || (!was_spoilt && !is_spoilt_anew)) {
    is_partial_ = was_spoilt && !is_spoilt_anew && old->is_partial_;
    if (is_partial_) spoilt_bytes_ = old->spoilt_bytes_;
    return;
  }
  const bool was_partial = was_spoilt && old->is_partial_;
  spoilt_bytes_ = was_partial ? old->spoilt_bytes_ : ByteSet(overwrite->buffer_bytes, was_spoilt);
  Layout written = overwrite->layout;
  for (const int64_t offset : overwrite->offsets) {
    written.offset = overwrite->layout.offset + offset;
    spoilt_bytes_.assign(written, overwrite->item_bytes, is_spoilt_anew);
  }
  if (!spoilt_bytes_.is_empty()) return;
  spoiler_ = DataError::none;
  is_partial_ = has_made_up_elements_ = false;
}

bool Taint::absorb(const Taint& cause, Damage fate) {
  for (const ReportRef& report : cause.reports_) keep(report);
  if (cause.spoiler_ == DataError::none) return false;
  const Damage damage =
      carried(cause.has_made_up_elements_ ? Damage::made_up : Damage::bad_position, fate);
  if (damage == Damage::skipped_write) report_anew(cause.spoiler_, /*is_skipped_write=*/true);
  if (!spoils(damage)) return false;

  (damage == Damage::made_up ? has_made_up_elements_ : has_bad_positions_) = true;
  if (spoiler_ == DataError::none) {
    spoiler_ = cause.spoiler_;
    // Only the first is published: a later flag may have been raised by a made-up element.
    if (cause.is_flag_) publish(cause.reports_.front(), origin_);
  }
  return true;
}

void Taint::report_anew(DataError error, bool is_skipped_write) {
  const auto report = std::make_shared<Report>(Report{error, is_skipped_write});
  publish(report, origin_);
  keep(report);
}

/// The list is bounded, so that a loop of bad writes takes level memory. A report that finds no
/// room is left to synchronize().
void Taint::keep(const ReportRef& report) {
  constexpr std::ptrdiff_t most_alike = 64;
  const auto is_alike = [&](const ReportRef& other) {
    return other->is_skipped_write == report->is_skipped_write;
  };
  if (report->is_told || std::ranges::count(reports_, report) > 0) return;
  if (std::ranges::count_if(reports_, is_alike) < most_alike) reports_.push_back(report);
}

const Report* Taint::untold_skip() const {
  const auto found = std::ranges::find_if(reports_, [](const ReportRef& report) {
    return report->is_skipped_write && !report->is_told;
  });
  return found != reports_.end() ? found->get() : nullptr;
}

}  // namespace ingot::graph
