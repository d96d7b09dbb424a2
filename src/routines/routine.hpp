// What every routine builds on. A routine's folder defines a graph::Routine, and a function that
// records a call of it. Its launches are Instances of kernel templates, or LibraryCalls.
#pragma once

#include "codegen/call.hpp"
#include "record/calls.hpp"
#include "record/derivative.hpp"
#include "runtime/backend.hpp"
#include "runtime/cuda/context.hpp"

namespace ingot::routines {

namespace cuda = runtime::cuda;
using codegen::Binding;
using codegen::Call;
using codegen::Launchable;
using codegen::Place;
using graph::Keeps;
using graph::no_derivative;
using graph::Routine;
using record::Backward;
using runtime::Backend;

// A struct of parameters lists its fields, which are integers, enums or Shapes, in a static
// `for_each_field(self, visit)`. So packing and unpacking cannot disagree.

template <class Fields>
graph::Parameters packed(const Fields& fields) {
  graph::Parameters parameters;
  Fields::for_each_field(fields, [&]<class Field>(const Field& field) {
    if constexpr (std::is_same_v<Field, Shape>) {
      parameters.push_back(rank(field));
      for (const int64_t extent : field) parameters.push_back(extent);
    } else {
      parameters.push_back(static_cast<int64_t>(field));
    }
  });
  return parameters;
}

template <class Fields>
Fields unpacked(graph::Words words) {
  Fields fields;
  auto word = words.begin();
  Fields::for_each_field(fields, [&]<class Field>(Field& field) {
    if constexpr (std::is_same_v<Field, Shape>) {
      for (int64_t count = *word++; count > 0; --count) field.push_back(*word++);
    } else {
      field = static_cast<Field>(*word++);
    }
  });
  return fields;
}

}  // namespace ingot::routines
