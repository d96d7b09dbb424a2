// What the parts of the stand-in for cuDNN share.
#pragma once

#include <cstring>
#include <map>
#include <vector>

#include "emulator/emulator.hpp"

namespace ingot::emulator::cudnn_stand_in {

using routines::Cudnn;
using Attribute = Cudnn::Attribute;
using Kind = Cudnn::Kind;
using Note = Cudnn::Note;
using Status = Cudnn::Status;
using Type = Cudnn::Type;
using Numbers = std::vector<int64_t>;

/// The table turns it into a function's result.
struct Failure {
  Status status;
};

inline void require(bool holds, Status otherwise = Status::bad_parameter) {
  if (!holds) throw Failure{otherwise};
}

struct Offer {
  std::vector<Note> notes;
  int64_t workspace_bytes = cudnn_workspace_bytes;
  bool builds = true;
  bool is_right = false;
};

/// A descriptor. It keeps copies of those that it is given.
struct Object {
  struct Value {
    Type type;
    std::vector<std::byte> bytes;
    std::vector<Object> parts;
  };

  Kind kind;
  bool is_final = false;
  std::map<Attribute, Value> values = {};
  /// Of a configuration or an engine.
  Offer offer = {};

  /// These fail if the attribute is missing or of another type.
  const Value& value(Attribute attribute, Type type) const {
    const auto found = values.find(attribute);
    require(found != values.end() && found->second.type == type);
    return found->second;
  }
  template <class T = int64_t>
  std::vector<T> all(Attribute attribute, Type type = Type::integer) const {
    const std::vector<std::byte>& bytes = value(attribute, type).bytes;
    std::vector<T> elements(bytes.size() / sizeof(T));
    std::memcpy(elements.data(), bytes.data(), bytes.size());
    return elements;
  }
  template <class T = int64_t>
  T one(Attribute attribute, Type type = Type::integer) const {
    return all<T>(attribute, type).at(0);
  }
  const Object& part(Attribute attribute) const {
    return value(attribute, Type::descriptor).parts.at(0);
  }
};

inline Dtype dtype_at(const Object& object, Attribute attribute) {
  switch (object.one<Cudnn::DataType>(attribute, Type::data_type)) {
    case Cudnn::DataType::boolean: return bool_;
    case Cudnn::DataType::i32: return int32;
    case Cudnn::DataType::i64: return int64;
    case Cudnn::DataType::f16: return float16;
    case Cudnn::DataType::bf16: return bfloat16;
    case Cudnn::DataType::f32: return float32;
    case Cudnn::DataType::f64: break;
  }
  return float64;
}

// ---- Graphs of several operations

inline bool is_fusion(const Object& graph) {
  return graph.value(Attribute::graph_operations, Type::descriptor).parts.size() > 1;
}

std::vector<Offer> fusion_offers(const Object& graph);
void run_fusion(const Object& graph, const Object& pack);

}  // namespace ingot::emulator::cudnn_stand_in
