// Sets of bytes within a buffer, as a bitmap in pages that copies share until they differ.
#pragma once

#include <bitset>
#include <cstdint>
#include <memory>
#include <vector>

#include "graph/layout.hpp"

namespace ingot::graph {

class ByteSet {
 public:
  ByteSet() = default;
  /// All of a buffer's bytes, or none.
  ByteSet(int64_t buffer_bytes, bool has_all);

  bool is_empty() const;
  /// Adds or removes the elements of a layout that is not empty.
  void assign(const Layout& layout, int64_t item_bytes, bool is_member);

 private:
  static constexpr int64_t page_bytes = int64_t{1} << 18;
  using Page = std::bitset<page_bytes>;

  void assign_run(int64_t first, int64_t end, bool is_member);

  /// Null where no byte is a member.
  std::vector<std::shared_ptr<Page>> pages_;
  std::shared_ptr<Page> full_page_;
};

}  // namespace ingot::graph
