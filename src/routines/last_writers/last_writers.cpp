// The launches that find the last writer of each position. A thread takes one slot or one writer.
#include <bit>

#include "record/upcalls.hpp"
#include "routines/instance.hpp"

namespace ingot::routines {
namespace {

std::vector<Launchable> write_last_writers(const Call& call) {
  const int64_t size = call.result().size;
  // A table that is at most half full keeps probes short.
  const auto slots = std::bit_ceil(static_cast<uint64_t>(2 * size));
  const auto add_table = [&](Instance& instance) -> Instance& {
    return instance.scratch("u64", "table", static_cast<int64_t>(slots * sizeof(uint64_t)))
        .number("slot_bits", std::countr_zero(slots));
  };
  const auto finish_over_writers = [&](Instance& instance, std::string name) {
    add_table(instance).input("i64", "positions", call.in(0)).number("size", size);
    return instance.finish(std::move(name), ceil_div(size, template_threads));
  };

  Instance clear(call.target, "last_writers", "free_slots");
  Instance claim(call.target, "last_writers", "claim_slots");
  Instance find(call.target, "last_writers", "find_last_writers");
  return {add_table(clear).finish("writers_clear",
                                  ceil_div(static_cast<int64_t>(slots), template_threads)),
          finish_over_writers(claim, "writers_claim"),
          finish_over_writers(find.output("i64", "out", call.out()), "writers_find")};
}

}  // namespace

constexpr Routine last_writers_routine{.name = "last_writers",
                                       .launches = write_last_writers,
                                       .derivative = no_derivative,
                                       .passes_bad_positions = true};

}  // namespace ingot::routines
