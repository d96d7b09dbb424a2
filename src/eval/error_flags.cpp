#include "eval/error_flags.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "graph/lock.hpp"
#include "ingot/streams.hpp"

namespace ingot::evaluation {

std::shared_ptr<DataError> ErrorFlags::claim(Device device, int count) {
  constexpr int flags_per_page = 2048;
  ensure(count <= flags_per_page, "a kernel's error flags fit in a page");
  auto page = [&] {
    const graph::Lock lock;  // Flags are read and let go under it.
    return std::ranges::find_if(pages_, [&](Page& candidate) {
      if (candidate.flags.use_count() == 1) candidate.used = 0;
      return candidate.device == device && candidate.used + count <= flags_per_page;
    });
  }();
  if (page == pages_.end()) {
    void* memory = detail::allocate_pinned(flags_per_page * sizeof(DataError), device);
    page = pages_.insert(page, {device, {static_cast<DataError*>(memory), [](DataError*) {}}, 0});
  }
  DataError* first = page->flags.get() + std::exchange(page->used, page->used + count);
  std::fill_n(first, count, DataError::none);
  return {page->flags, first};
}

}  // namespace ingot::evaluation
