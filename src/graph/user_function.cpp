#include "graph/user_function.hpp"

#include <algorithm>
#include <map>

#include "core/dtype.hpp"
#include "graph/lock.hpp"
#include "graph/user_syntax.hpp"

namespace ingot::graph {
namespace {

struct Known {
  const UserFunction* function = nullptr;
  bool may_divide_by_zero = false;
};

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
      functions.emplace_back();
      return static_cast<UserFunctionId>(functions.size() - 1);
    }
    const UserFunctionId id = free_ids.back();
    free_ids.pop_back();
    return id;
  }

  std::map<UserFunction, UserFunctionRef> ids;
  std::vector<Known> functions;
  std::vector<UserFunctionId> free_ids;
  size_t last_in_use = 0;
};

/// Never destroyed, since global arrays outlive static destructors.
KnownFunctions& known_functions() {
  static auto* const instance = new KnownFunctions;
  return *instance;
}

bool needs_checks(const UserFunction& function) {
  const std::string text = function.body + '\n' + function.state + '\n' + function.identity + '\n' +
                           function.map + '\n' + function.merge + '\n' + function.finish;
  const bool takes_floats =
      is_inexact(function.dtype) &&
      std::ranges::all_of(function.parameters, is_inexact, &UserFunction::Parameter::dtype);
  return (!takes_floats || can_make_integers(text)) && with_checked_divisions(text) != text;
}

}  // namespace

UserFunctionRef intern(UserFunction function) {
  const Lock lock;
  KnownFunctions& all = known_functions();
  if (const auto known = all.ids.find(function); known != all.ids.end()) return known->second;
  all.forget_unused();
  const bool divides = needs_checks(function);
  auto id = std::make_shared<const UserFunctionId>(all.take_id());
  all.functions[*id] = {&all.ids.emplace(std::move(function), id).first->first, divides};
  return id;
}

const UserFunction& user_function(UserFunctionId id) {
  const Lock lock;
  return *known_functions().functions[id].function;
}

bool may_divide_by_zero(UserFunctionId id) {
  const Lock lock;
  return known_functions().functions[id].may_divide_by_zero;
}

}  // namespace ingot::graph
