#include "graph/user_function.hpp"

#include <map>

#include "graph/lock.hpp"

namespace ingot::graph {
namespace {

struct Table {
  std::map<UserFunction, UserFunctionId> ids;
  std::vector<const UserFunction*> functions;
};

/// Never destroyed, since global arrays outlive static destructors.
Table& table() {
  static auto* const instance = new Table;
  return *instance;
}

}  // namespace

UserFunctionId intern(UserFunction function) {
  const Lock lock;
  Table& all = table();
  const auto next = static_cast<UserFunctionId>(all.functions.size());
  const auto [entry, is_new] = all.ids.try_emplace(std::move(function), next);
  if (is_new) all.functions.push_back(&entry->first);
  return entry->second;
}

const UserFunction& user_function(UserFunctionId id) {
  const Lock lock;
  return *table().functions[id];
}

}  // namespace ingot::graph
