#include "graph/byte_set.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/shape.hpp"

namespace ingot::graph {

ByteSet::ByteSet(int64_t buffer_bytes, bool has_all)
    : pages_(ceil_div(buffer_bytes, page_bytes)), full_page_(std::make_shared<Page>()) {
  full_page_->set();
  if (has_all) assign_run(0, buffer_bytes, true);
}

bool ByteSet::is_empty() const {
  return std::ranges::none_of(pages_, [](const auto& page) { return page && page->any(); });
}

void ByteSet::assign(const Layout& layout, int64_t item_bytes, bool is_member) {
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (int axis = 0; axis < rank(layout.shape); ++axis) {
    axes.emplace_back(std::abs(layout.strides[axis]), layout.shape[axis]);
  }
  std::ranges::sort(axes);
  // The axes that continue one another make a run, and the rest say where each run starts.
  int64_t length = 1;
  Layout starts{layout.lowest()};
  for (const auto& [stride, extent] : axes) {
    if (stride == length) {
      length *= extent;
    } else {
      starts.add_axis(extent, stride);
    }
  }
  for (int64_t run = 0, runs = element_count(starts.shape); run < runs; ++run) {
    const int64_t start = starts.position(run);
    assign_run(start * item_bytes, (start + length) * item_bytes, is_member);
  }
}

void ByteSet::assign_run(int64_t first, int64_t end, bool is_member) {
  while (first < end) {
    std::shared_ptr<Page>& page = pages_[first / page_bytes];
    const int64_t stop = std::min(end, (first / page_bytes + 1) * page_bytes);
    if (stop - first == page_bytes) {
      page = is_member ? full_page_ : nullptr;
    } else {
      if (page.use_count() != 1) page = std::make_shared<Page>(page ? *page : Page());
      for (int64_t byte = first; byte < stop; ++byte) (*page)[byte % page_bytes] = is_member;
    }
    first = stop;
  }
}

}  // namespace ingot::graph
