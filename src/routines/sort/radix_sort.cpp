// A radix sort from the lowest byte up, or an insertion sort for a few elements. A stable sort has
// only one result, so the work can be cut to suit the number of threads.
#include <algorithm>
#include <array>
#include <span>
#include <utility>
#include <vector>

#include "core/shape.hpp"
#include "routines/sort/sort.hpp"
#include "runtime/cpu/parts.hpp"
#include "runtime/os/thread_pool.hpp"

namespace ingot::routines {
namespace {

/// Fewer elements do not repay a task of their own.
constexpr int64_t least_in_a_task = 1 << 14;
/// Spare tasks even out the threads' speeds.
constexpr int64_t tasks_for_a_thread = 4;

constexpr int digit_count = 256;
using Counts = std::array<int64_t, digit_count>;

int64_t useful_parts(int64_t elements) {
  return std::clamp<int64_t>(elements / least_in_a_task, 1,
                             tasks_for_a_thread * runtime::thread_count());
}

/// Elements are moved as they are, and ranked each time that they are looked at.
template <class Word>
struct Elements {
  using Item = Word;
  using Result = Word;

  Word rank(Item item) const { return ranking.rank(item); }
  Item item(Word bits, int64_t /*position*/) const { return bits; }
  static Result result(Item item) { return item; }

  Ranking ranking;
};

template <class Word>
struct Positions {
  struct Item {
    Word rank;
    int64_t position;
  };
  using Result = int64_t;

  static Word rank(const Item& item) { return item.rank; }
  Item item(Word bits, int64_t position) const { return {ranking.rank(bits), position}; }
  static Result result(const Item& item) { return item.position; }

  Ranking ranking;
};

template <class Word, template <class> class Coding>
class RowSorter {
 public:
  using Item = typename Coding<Word>::Item;
  using Result = typename Coding<Word>::Result;

  /// `scratch` holds two rows of items. A row is cut into a part for each of the `counts`.
  RowSorter(const SortArguments& sort, Item* scratch, std::span<Counts> counts)
      : coding_{sort.ranking},
        length_(sort.length),
        items_(scratch),
        spare_(scratch + length_),
        counts_(counts) {}

  void sort(const Word* in, Result* out) {
    in_parts([&](int64_t /*part*/, int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) items_[i] = coding_.item(in[i], i);
    });
    if (length_ <= longest_for_insertion) {
      sort_by_insertion();
    } else {
      for (int shift = 0; shift < rank_bits; shift += 8) sort_by_digit(shift);
    }
    in_parts([&](int64_t /*part*/, int64_t begin, int64_t end) {
      std::transform(items_ + begin, items_ + end, out + begin, Coding<Word>::result);
    });
  }

 private:
  static constexpr int rank_bits = 8 * sizeof(Word);
  static constexpr int64_t longest_for_insertion = 16 + rank_bits;

  template <class Visit>
  void in_parts(const Visit& visit) const {
    runtime::for_each_part(length_, std::ssize(counts_), visit);
  }

  void sort_by_insertion() {
    for (int64_t i = 1; i < length_; ++i) {
      const Item item = items_[i];
      const Word rank = coding_.rank(item);
      int64_t place = i;
      for (; place > 0 && rank < coding_.rank(items_[place - 1]); --place) {
        items_[place] = items_[place - 1];
      }
      items_[place] = item;
    }
  }

  void sort_by_digit(int shift) {
    // By value, since a store of an item could otherwise be taken to change them.
    const auto digit_of = [coding = coding_, shift](const Item& item) {
      return static_cast<uint8_t>(coding.rank(item) >> shift);
    };
    in_parts([&](int64_t part, int64_t begin, int64_t end) {
      Counts& counts = counts_[part];
      counts.fill(0);
      const auto digit = digit_of;
      for (const Item& item : std::span(items_ + begin, items_ + end)) ++counts[digit(item)];
    });
    if (!counts_to_places()) return;
    in_parts([&](int64_t part, int64_t begin, int64_t end) {
      Counts& places = counts_[part];
      const auto digit = digit_of;
      Item* const moved = spare_;
      for (const Item& item : std::span(items_ + begin, items_ + end)) {
        moved[places[digit(item)]++] = item;
      }
    });
    std::swap(items_, spare_);
  }

  /// Returns false if all the items have one digit, and so would stay where they are.
  bool counts_to_places() {
    int64_t place = 0;
    for (int digit = 0; digit < digit_count; ++digit) {
      const int64_t first = place;
      for (Counts& counts : counts_) place += std::exchange(counts[digit], place);
      if (place - first == length_) return false;
    }
    return true;
  }

  Coding<Word> coding_;
  int64_t length_;
  Item* items_;
  Item* spare_;
  std::span<Counts> counts_;
};

/// Threads share the rows or, where that gives more parts, each row in turn.
template <class Word, template <class> class Coding>
void radix_sort_rows(const SortArguments& sort, Backend& cpu) {
  using Sorter = RowSorter<Word, Coding>;
  using Item = typename Sorter::Item;
  const bool shares_a_row =
      sort.rows < std::min<int64_t>(useful_parts(sort.length), runtime::thread_count());
  const int64_t parts_of_row = shares_a_row ? useful_parts(sort.length) : 1;
  const int64_t sorters =
      shares_a_row ? 1 : std::min(sort.rows, useful_parts(sort.rows * sort.length));

  // The margin keeps two threads' items out of one cache line.
  const int64_t items_of_sorter = 2 * sort.length + 64;
  const auto scratch = cpu.allocate(sorters * items_of_sorter * int64_t{sizeof(Item)});
  std::vector<Counts> counts(sorters * parts_of_row);
  runtime::for_each_part(sort.rows, sorters, [&](int64_t part, int64_t begin, int64_t end) {
    Sorter sorter(sort, reinterpret_cast<Item*>(scratch->address()) + part * items_of_sorter,
                  std::span(counts).subspan(part * parts_of_row, parts_of_row));
    for (int64_t row = begin; row < end; ++row) {
      sorter.sort(static_cast<const Word*>(sort.in) + row * sort.length,
                  static_cast<typename Sorter::Result*>(sort.out) + row * sort.length);
    }
  });
}

template <class Word>
void sort_words(const SortArguments& sort, Backend& cpu) {
  (sort.gives_positions ? radix_sort_rows<Word, Positions> : radix_sort_rows<Word, Elements>)(sort,
                                                                                              cpu);
}

}  // namespace

void sort_on_host(const SortArguments& sort, Backend& cpu) {
  switch (sort.ranking.bytes) {
    case 1: return sort_words<uint8_t>(sort, cpu);
    case 2: return sort_words<uint16_t>(sort, cpu);
    case 4: return sort_words<uint32_t>(sort, cpu);
    default: return sort_words<uint64_t>(sort, cpu);
  }
}

}  // namespace ingot::routines
