// Runs a graph of cuDNN's small operations one at a time, in float64. Like the real engines for
// attention, it takes a row of hidden scores to have no weights.
#include <algorithm>
#include <array>
#include <cmath>

#include "core/convert.hpp"
#include "core/dtype.hpp"
#include "emulator/cudnn_objects.hpp"

namespace ingot::emulator::cudnn_stand_in {
namespace {

using Point = std::array<int64_t, 4>;

Point point_at(const Object& tensor, Attribute attribute) {
  const Numbers numbers = tensor.all(attribute);
  require(numbers.size() == 4, Status::not_supported);
  return {numbers[0], numbers[1], numbers[2], numbers[3]};
}

void for_each_point(const Point& extents, const auto& visit) {
  for (Point at{}; at[0] < extents[0]; ++at[0]) {
    for (at[1] = 0; at[1] < extents[1]; ++at[1]) {
      for (at[2] = 0; at[2] < extents[2]; ++at[2]) {
        for (at[3] = 0; at[3] < extents[3]; ++at[3]) visit(at);
      }
    }
  }
}

/// In the caller's memory, or else a temporary.
struct FusedTensor {
  Point extents;
  Point strides;
  Dtype dtype;
  std::byte* address = nullptr;
  const FusedTensor* batch_offsets = nullptr;
  std::vector<double> values = {};

  /// A shorter axis serves equal runs of a longer one, as in broadcasting and in grouped heads.
  Point serving(Point at, const Point& longer) const {
    for (size_t axis = 0; axis < at.size(); ++axis) at[axis] /= longer[axis] / extents[axis];
    return at;
  }

  int64_t place(const Point& at) const {
    const int64_t start =
        batch_offsets != nullptr ? batch_offsets->entry(at[0]) : at[0] * strides[0];
    return start + at[1] * strides[1] + at[2] * strides[2] + at[3] * strides[3];
  }

  double get(const Point& at) const {
    if (address == nullptr) return values[place(at)];
    double value = 0;
    convert(address + place(at) * info(dtype).bytes, dtype, &value, float64, 1);
    return value;
  }
  int64_t entry(int64_t batch) const { return static_cast<int64_t>(get({batch, 0, 0, 0})); }

  void set(const Point& at, double value) {
    if (address != nullptr) {
      convert(&value, float64, address + place(at) * info(dtype).bytes, dtype, 1);
    } else {
      values[place(at)] = value;
    }
  }
};

double pointwise_value(Cudnn::Pointwise mode, const std::array<double, 3>& inputs) {
  const auto [x, y, condition] = inputs;
  switch (mode) {
    case Cudnn::Pointwise::add: return x + y;
    case Cudnn::Pointwise::multiply: return x * y;
    case Cudnn::Pointwise::divide: return x == 0 ? x : x / y;
    case Cudnn::Pointwise::subtract: return x == -INFINITY ? x : x - y;
    case Cudnn::Pointwise::exp: return std::exp(x);
    case Cudnn::Pointwise::log: return std::log(x);
    case Cudnn::Pointwise::greater_equal: return x >= y ? 1 : 0;
    case Cudnn::Pointwise::less: return x < y ? 1 : 0;
    case Cudnn::Pointwise::logical_and: return x * y;
    case Cudnn::Pointwise::select: return condition != 0 ? x : y;
    case Cudnn::Pointwise::index: break;
  }
  return x;
}

class FusionMachine {
 public:
  explicit FusionMachine(const Object& pack)
      : ids_(pack.all(Attribute::variant_pack_ids)),
        addresses_(pack.all<std::byte*>(Attribute::variant_pack_addresses, Type::address)) {}

  void run(const Object& operation) {
    switch (operation.kind) {
      case Kind::pointwise_operation: return map(operation);
      case Kind::product_operation: return multiply(operation);
      case Kind::reduction_operation: return reduce(operation);
      default: return transpose(operation);
    }
  }

 private:
  /// Null if it has no such attribute.
  FusedTensor* tensor(const Object& holder, Attribute attribute) {
    if (!holder.values.contains(attribute)) return nullptr;
    const Object& object = holder.part(attribute);
    const int64_t id = object.one(Attribute::tensor_id);
    if (const auto found = tensors_.find(id); found != tensors_.end()) return &found->second;
    FusedTensor made{point_at(object, Attribute::tensor_extents),
                     point_at(object, Attribute::tensor_strides),
                     dtype_at(object, Attribute::tensor_data_type)};
    if (object.one<uint8_t>(Attribute::tensor_is_virtual, Type::boolean) != 0) {
      const auto [batch, heads, rows, columns] = made.extents;
      made.strides = {heads * rows * columns, rows * columns, columns, 1};
      made.values.resize(batch * made.strides[0]);
    } else {
      made.address = addresses_.at(std::ranges::find(ids_, id) - ids_.begin());
      made.batch_offsets = tensor(object, Attribute::tensor_batch_offsets);
      require(object.one<uint8_t>(Attribute::tensor_is_by_value, Type::boolean) != 0 ||
              reinterpret_cast<uintptr_t>(made.address) % object.one(Attribute::tensor_alignment) ==
                  0);
      require(!is_half(made.dtype) || std::ranges::all_of(made.strides, [](int64_t stride) {
        return stride == 1 || (stride >= 0 && stride % 8 == 0);
      }));
    }
    return &(tensors_[id] = std::move(made));
  }

  void map(const Object& operation) {
    const Object& settings = operation.part(Attribute::pointwise_settings);
    const auto mode =
        settings.one<Cudnn::Pointwise>(Attribute::pointwise_mode, Type::pointwise_mode);
    FusedTensor& result = *tensor(operation, Attribute::pointwise_result);
    if (mode == Cudnn::Pointwise::index) {
      const int64_t axis = settings.one(Attribute::pointwise_axis);
      return for_each_point(
          result.extents, [&](const Point& at) { result.set(at, static_cast<double>(at[axis])); });
    }
    const std::array inputs{tensor(operation, Attribute::pointwise_first),
                            tensor(operation, Attribute::pointwise_second),
                            tensor(operation, Attribute::pointwise_third)};
    for_each_point(result.extents, [&](const Point& at) {
      std::array<double, 3> values{};
      for (size_t index = 0; index < inputs.size() && inputs[index] != nullptr; ++index) {
        values[index] = inputs[index]->get(inputs[index]->serving(at, result.extents));
      }
      result.set(at, pointwise_value(mode, values));
    });
  }

  /// It touches nothing beyond the lengths, if it has any.
  void multiply(const Object& operation) {
    const FusedTensor& a = *tensor(operation, Attribute::product_first);
    const FusedTensor& b = *tensor(operation, Attribute::product_second);
    FusedTensor& result = *tensor(operation, Attribute::product_result);
    const Point& extents = result.extents;
    require(a.extents[3] == b.extents[2] && a.extents[2] == extents[2] &&
            b.extents[3] == extents[3]);
    for_each_point({extents[0], extents[1], 1, 1}, [&](const Point& matrix) {
      const auto length = [&](Attribute attribute, int64_t bound) {
        const FusedTensor* lengths = tensor(operation, attribute);
        const int64_t given = lengths != nullptr ? lengths->entry(matrix[0]) : bound;
        require(given <= bound);
        return given;
      };
      const auto [batch, head, unused_row, unused_column] = matrix;
      const int64_t shared = head / (extents[1] / b.extents[1]);
      const int64_t rows = length(Attribute::product_rows, extents[2]);
      const int64_t columns = length(Attribute::product_columns, extents[3]);
      const int64_t depth = length(Attribute::product_depth, a.extents[3]);
      for (int64_t row = 0; row < rows; ++row) {
        for (int64_t column = 0; column < columns; ++column) {
          double sum = 0;
          for (int64_t step = 0; step < depth; ++step) {
            sum += a.get({batch, head, row, step}) * b.get({batch, shared, step, column});
          }
          result.set({batch, head, row, column}, sum);
        }
      }
    });
  }

  void reduce(const Object& operation) {
    const bool is_sum = operation.part(Attribute::reduction_settings)
                            .one<Cudnn::Reduction>(Attribute::reduction_mode,
                                                   Type::reduction_mode) == Cudnn::Reduction::sum;
    const FusedTensor& input = *tensor(operation, Attribute::reduction_input);
    FusedTensor& result = *tensor(operation, Attribute::reduction_result);
    std::map<int64_t, double> totals;
    for_each_point(input.extents, [&](const Point& at) {
      const int64_t place = result.place(result.serving(at, input.extents));
      double& total = totals.try_emplace(place, is_sum ? 0 : -INFINITY).first->second;
      total = is_sum ? total + input.get(at) : std::max(total, input.get(at));
    });
    for_each_point(result.extents,
                   [&](const Point& at) { result.set(at, totals[result.place(at)]); });
  }

  void transpose(const Object& operation) {
    const FusedTensor& input = *tensor(operation, Attribute::reshape_input);
    FusedTensor& result = *tensor(operation, Attribute::reshape_result);
    for_each_point(result.extents, [&](const Point& at) {
      result.set(at, input.get({at[0], at[1], at[3], at[2]}));
    });
  }

  Numbers ids_;
  std::vector<std::byte*> addresses_;
  std::map<int64_t, FusedTensor> tensors_;
};

const std::vector<Object>& operations_of(const Object& graph) {
  return graph.value(Attribute::graph_operations, Type::descriptor).parts;
}

}  // namespace

/// A backward pass, which transposes, has a workspace for the gradient of the scores.
std::vector<Offer> fusion_offers(const Object& graph) {
  const std::vector<Object>& operations = operations_of(graph);
  const auto extents = [&](Attribute role) {
    return point_at(operations.front().part(role), Attribute::tensor_extents);
  };
  if (extents(Attribute::product_first)[3] == cudnn_refused_width) return {};
  int64_t bytes =
      std::ranges::count(operations, Kind::reshape_operation, &Object::kind) > 0 ? 2 : 0;
  for (const int64_t extent : extents(Attribute::product_result)) bytes *= extent;
  return {{.notes = {Note::tensor_core, Note::nondeterministic}},
          {.notes = {}, .builds = false},
          {.notes = {Note::tensor_core}, .workspace_bytes = bytes, .is_right = true}};
}

void run_fusion(const Object& graph, const Object& pack) {
  FusionMachine machine(pack);
  for (const Object& operation : operations_of(graph)) machine.run(operation);
}

}  // namespace ingot::emulator::cudnn_stand_in
