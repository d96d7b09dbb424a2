// A tree of arrays is an Array, or a `std::vector`, `std::array`, `std::map` or
// `std::unordered_map` of trees. Gradients have the form of their argument.
#pragma once

#include <concepts>
#include <cstddef>
#include <iterator>
#include <type_traits>
#include <vector>

#include "ingot/array.hpp"

namespace ingot::detail {

using Leaves = std::vector<Array>;

/// A number counts as an Array.
template <class T>
using TreeOf = std::conditional_t<std::convertible_to<T, Array>, Array, std::remove_cvref_t<T>>;

template <class T>
concept Keyed = requires {
  typename T::mapped_type;
};

[[noreturn]] void throw_other_form(const char* operation);

/// Calls `visit` with each leaf of `tree`, in the order of those of `model`.
template <class Model, class Tree>
void for_each_leaf(const char* operation, const Model& model, Tree& tree, const auto& visit) {
  if constexpr (std::same_as<Model, Array>) {
    visit(tree);
  } else {
    if (std::size(model) != std::size(tree)) throw_other_form(operation);
    if constexpr (Keyed<Model>) {
      for (const auto& [key, branch] : model) {
        const auto found = tree.find(key);
        if (found == tree.end()) throw_other_form(operation);
        for_each_leaf(operation, branch, found->second, visit);
      }
    } else {
      auto next = std::begin(tree);
      for (const auto& branch : model) for_each_leaf(operation, branch, *next++, visit);
    }
  }
}

/// A ValueError unless `tree` has the sizes and the keys of `model`.
template <class Tree>
Leaves leaves_like(const char* operation, const Tree& model, const Tree& tree) {
  Leaves leaves;
  for_each_leaf(operation, model, tree, [&](const Array& leaf) { leaves.push_back(leaf); });
  return leaves;
}

template <class Tree>
Leaves leaves_of(const Tree& tree) {
  return leaves_like("", tree, tree);
}

/// The same containers, with empty arrays, so that it keeps no memory.
template <class Tree>
Tree form_of(const Tree& model) {
  Tree tree = model;
  for_each_leaf("", model, tree, [](Array& leaf) { leaf = Array(); });
  return tree;
}

template <class Tree>
Tree with_leaves(const Tree& model, const Leaves& leaves) {
  Tree tree = form_of(model);
  auto next = leaves.begin();
  for_each_leaf("", model, tree, [&](Array& leaf) { leaf = *next++; });
  return tree;
}

}  // namespace ingot::detail
