#include "graph/user_function.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "graph/lock.hpp"
#include "graph/user_syntax.hpp"

namespace ingot::graph {
namespace {

struct KnownFunctions {
  /// Amortised, it takes constant time for each function that is added.
  void forget_unused() {
    constexpr size_t always_kept = 256;
    if (ids.size() < std::max(always_kept, 2 * last_in_use)) return;
    std::erase_if(ids, [&](const auto& entry) {
      const bool is_unused = entry.second.use_count() == 1;
      if (is_unused) free_ids.push_back(*entry.second);
      return is_unused;
    });
    last_in_use = ids.size();
  }

  UserFunctionId take_id() {
    if (free_ids.empty()) {
      functions.push_back(nullptr);
      return static_cast<UserFunctionId>(functions.size() - 1);
    }
    const UserFunctionId id = free_ids.back();
    free_ids.pop_back();
    return id;
  }

  std::map<UserFunction, UserFunctionRef> ids;
  std::vector<const UserFunction*> functions;
  std::vector<UserFunctionId> free_ids;
  size_t last_in_use = 0;
};

/// Never destroyed, since global arrays outlive static destructors.
KnownFunctions& known_functions() {
  static auto* const instance = new KnownFunctions;
  return *instance;
}

}  // namespace

bool UserFunction::may_divide_by_zero() const {
  return std::ranges::any_of(
      std::array{&body, &state, &identity, &map, &merge, &finish},
      [](const std::string* text) { return with_checked_divisions(*text) != *text; });
}

UserFunctionRef intern(UserFunction function) {
  const Lock lock;
  KnownFunctions& all = known_functions();
  if (const auto known = all.ids.find(function); known != all.ids.end()) return known->second;
  all.forget_unused();
  auto id = std::make_shared<const UserFunctionId>(all.take_id());
  all.functions[*id] = &all.ids.emplace(std::move(function), id).first->first;
  return id;
}

const UserFunction& user_function(UserFunctionId id) {
  const Lock lock;
  return *known_functions().functions[id];
}

}  // namespace ingot::graph
