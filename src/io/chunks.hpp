// Brings an array to the host a piece at a time, so that saving it takes little memory.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "host/read.hpp"
#include "host/transfer.hpp"
#include "io/access.hpp"
#include "record/primitives.hpp"

namespace ingot::files {

/// Gives the bytes of successive elements, in row-major order and converted to `as`.
class ChunkReader {
 public:
  // A large array is computed once rather than for each chunk. The copy leaves out what a view
  // does not show.
  ChunkReader(const Array& a, Dtype as)
      : as_(as),
        limit_(chunk_bytes / itemsize(as)),
        array_(a.size() <= limit_ || a.is_evaluated() ? a : a.copy().eval()),
        bytes_(std::min(a.size(), limit_) * itemsize(as), '\0') {}

  bool is_done() const { return is_done_; }

  /// Valid until the next call. An empty array has one chunk too.
  std::string_view next() {
    int64_t count = array_.size();
    if (count <= limit_) {
      host::read_elements(array_, bytes_.data(), as_);
    } else {
      const graph::Layout box = host::leading_box(record::layout(array_), index_, limit_);
      host::read_elements(array_, box, bytes_.data(), as_);
      count = element_count(box.shape);
    }
    index_ += count;
    is_done_ = index_ == array_.size();
    return std::string_view(bytes_).substr(0, count * itemsize(as_));
  }

 private:
  Dtype as_;
  int64_t limit_;
  Array array_;
  std::string bytes_;
  int64_t index_ = 0;
  bool is_done_ = false;
};

void for_each_chunk(const Array& a, Dtype as, const auto& take) {
  for (ChunkReader chunks(a, as); !chunks.is_done();) take(chunks.next());
}

}  // namespace ingot::files
