#include "dist/accumulators.hpp"

#include "dist/exchange.hpp"
#include "record/primitives.hpp"

namespace ingot::dist {

Array merge_accumulators(const Partition& partition, const std::vector<Array>& accumulators,
                         const Merge& merge) {
  eval(accumulators);  // Together, so that they share a pass.
  const Array& first = accumulators.front();
  const int ranks = size();
  const int64_t count = first.size();
  // Merging shares sends each accumulator twice, rather than once for every other rank.
  const bool merges_shares =
      ranks > 2 && ranks * count * itemsize(first.dtype()) > settings.most_gathered_bytes;

  std::vector<int> holders;
  for (const Part& part : partition.parts(partition.all())) holders.push_back(part.rank);
  std::vector<Array> matrices;
  for (const Array& accumulator : accumulators) {
    const Shards all{accumulator.reshape({1, count}), {ranks, count}, Split{0, job().even(ranks)}};
    const Array matrix =
        merges_shares ? fetch_across(all, {1, job().even(count)}) : fetch_whole(all);
    matrices.push_back(
        std::ssize(holders) == ranks
            ? matrix
            : take(matrix, record::from_host(holders.data(), holders.size(), int32, first.device()),
                   0));
  }
  const Array merged = merge(matrices);
  const Array whole =
      merges_shares ? fetch_whole({merged, {count}, Split{0, job().even(count)}}) : merged;
  return whole.reshape(first.shape());
}

}  // namespace ingot::dist
