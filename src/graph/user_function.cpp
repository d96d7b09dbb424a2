#include "graph/user_function.hpp"

#include <map>

#include "graph/lock.hpp"

namespace ingot::graph {
namespace {

struct KnownFunctions {
  std::map<UserFunction, UserFunctionId> ids;
  std::vector<const UserFunction*> functions;
};

/// Never destroyed, since global arrays outlive static destructors.
KnownFunctions& known_functions() {
  static auto* const instance = new KnownFunctions;
  return *instance;
}

}  // namespace

UserFunctionId intern(UserFunction function) {
  const Lock lock;
  KnownFunctions& all = known_functions();
  const auto next = static_cast<UserFunctionId>(all.functions.size());
  const auto [entry, is_new] = all.ids.try_emplace(std::move(function), next);
  if (is_new) all.functions.push_back(&entry->first);
  return entry->second;
}

const UserFunction& user_function(UserFunctionId id) {
  const Lock lock;
  return *known_functions().functions[id];
}

}  // namespace ingot::graph
