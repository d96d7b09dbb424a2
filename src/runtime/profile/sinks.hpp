// The two forms of a profile.
#pragma once

#include <memory>
#include <string>

#include "runtime/profile/span.hpp"

namespace ingot::runtime {

/// Totals, as a table on stderr.
std::unique_ptr<SpanSink> make_summary();

/// Every span, in Chrome's trace format. Throws IoError.
std::unique_ptr<SpanSink> make_chrome_trace(const std::string& path);

}  // namespace ingot::runtime
