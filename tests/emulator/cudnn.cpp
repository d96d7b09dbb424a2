// cuDNN's graph interface as its manual defines it, in plain loops, with convolutions here and
// fusions in a file of their own. Its heuristic first offers engines that Ingot must pass over, and
// those give wrong answers.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <vector>

#include "core/convert.hpp"
#include "core/dtype.hpp"
#include "emulator/cudnn_objects.hpp"

namespace ingot::emulator {
namespace cudnn_stand_in {
namespace {

using runtime::cuda::StreamHandle;

Object& described(Cudnn::Descriptor descriptor) { return *static_cast<Object*>(descriptor); }

struct Tensor {
  explicit Tensor(const Object& object)
      : id(object.one(Attribute::tensor_id)),
        alignment(object.one(Attribute::tensor_alignment)),
        dtype(dtype_at(object, Attribute::tensor_data_type)),
        extents(object.all(Attribute::tensor_extents)),
        strides(object.all(Attribute::tensor_strides)) {
    require(strides.size() == extents.size() && std::ranges::min(extents) > 0);
    require(extents.size() == 4 || extents.size() == 5, Status::not_supported);
    extents.resize(5, 1);
    strides.resize(5, 0);
    for (size_t axis = 0; axis < extents.size(); ++axis)
      span += (extents[axis] - 1) * strides[axis];
  }

  int64_t id;
  int64_t alignment;
  Dtype dtype;
  /// Always five.
  Numbers extents;
  Numbers strides;
  int64_t span = 1;
};

/// An operation, checked.
struct Problem {
  explicit Problem(const Object& operation) {
    // The three operations number their attributes alike.
    const Attribute alpha = operation.kind == Kind::forward ? Attribute::forward_alpha
                            : operation.kind == Kind::backward_data
                                ? Attribute::backward_data_alpha
                                : Attribute::backward_filter_alpha;
    const auto own = [&](Attribute of_forward) {
      return static_cast<Attribute>(static_cast<int>(alpha) + static_cast<int>(of_forward) -
                                    static_cast<int>(Attribute::forward_alpha));
    };
    for (const Attribute role :
         {Attribute::forward_x, Attribute::forward_w, Attribute::forward_y}) {
      tensors.emplace_back(operation.part(own(role)));
    }
    written = operation.kind == Kind::forward ? 2 : operation.kind == Kind::backward_data ? 0 : 1;
    const Dtype dtype = tensors[0].dtype;
    const auto factor = [&](Attribute role) -> double {
      return dtype == float64 ? operation.one<double>(own(role), Type::real)
                              : operation.one<float>(own(role), Type::single);
    };
    require(factor(Attribute::forward_alpha) == 1 && factor(Attribute::forward_beta) == 0);

    const Object& steps = operation.part(own(Attribute::forward_convolution));
    require(tensors[1].dtype == dtype && tensors[2].dtype == dtype &&
            dtype_at(steps, Attribute::convolution_compute_type) == result_type(dtype, float32) &&
            steps.one<int>(Attribute::convolution_mode, Type::convolution_mode) == 1);
    const auto per_axis = [&](Attribute attribute, int64_t neutral) {
      Numbers numbers = steps.all(attribute);
      require(std::ssize(numbers) == steps.one(Attribute::convolution_dimensions));
      numbers.resize(3, neutral);
      return numbers;
    };
    stride = per_axis(Attribute::convolution_strides, 1);
    dilation = per_axis(Attribute::convolution_dilations, 1);
    before = per_axis(Attribute::convolution_pre_paddings, 0);
    check_extents(per_axis(Attribute::convolution_post_paddings, 0));
  }

  void check_extents(const Numbers& after) const {
    const Numbers& x = tensors[0].extents;
    const Numbers& w = tensors[1].extents;
    const Numbers& y = tensors[2].extents;
    require(x[0] == y[0] && w[0] == y[1] && x[1] % w[1] == 0 && w[0] % (x[1] / w[1]) == 0);
    for (int axis = 0; axis < 3; ++axis) {
      const int64_t room =
          x[axis + 2] + before[axis] + after[axis] - (w[axis + 2] - 1) * dilation[axis] - 1;
      require(y[axis + 2] == room / stride[axis] + 1);
    }
  }

  /// Where in the input, the weight and the output each term's factors and its sum lie.
  using Offsets = std::array<int64_t, 3>;

  /// For one image, input channel and output channel.
  std::vector<Offsets> spatial_terms() const {
    std::vector<Offsets> terms{{}};
    for (int axis = 2; axis < 5; ++axis) {
      std::vector<Offsets> longer;
      for (int64_t out = 0; out < tensors[2].extents[axis]; ++out) {
        for (int64_t tap = 0; tap < tensors[1].extents[axis]; ++tap) {
          const int64_t in = out * stride[axis - 2] + tap * dilation[axis - 2] - before[axis - 2];
          if (in < 0 || in >= tensors[0].extents[axis]) continue;
          for (const auto& [x, w, y] : terms) {
            longer.push_back({x + in * tensors[0].strides[axis], w + tap * tensors[1].strides[axis],
                              y + out * tensors[2].strides[axis]});
          }
        }
      }
      terms = std::move(longer);
    }
    return terms;
  }

  void accumulate(std::array<std::vector<double>, 3>& values) const {
    const auto& [x, w, y] = std::tie(tensors[0], tensors[1], tensors[2]);
    const int64_t rows = w.extents[0] / (x.extents[1] / w.extents[1]);
    const std::vector<Offsets> terms = spatial_terms();
    const size_t first = (written + 1) % 3;
    const size_t second = (written + 2) % 3;
    for (int64_t image = 0; image < x.extents[0]; ++image) {
      for (int64_t out = 0; out < w.extents[0]; ++out) {
        for (int64_t in = 0; in < w.extents[1]; ++in) {
          const std::array starts{
              &values[0][image * x.strides[0] + (out / rows * w.extents[1] + in) * x.strides[1]],
              &values[1][out * w.strides[0] + in * w.strides[1]],
              &values[2][image * y.strides[0] + out * y.strides[1]]};
          for (const Offsets& at : terms) {
            starts[written][at[written]] += starts[first][at[first]] * starts[second][at[second]];
          }
        }
      }
    }
  }

  /// The input, the weight and the output.
  std::vector<Tensor> tensors;
  size_t written;
  Numbers stride;
  Numbers dilation;
  Numbers before;
};

Problem problem_of(const Object& holder_of_graph) {
  return Problem(
      holder_of_graph.part(Attribute::heuristic_graph).part(Attribute::graph_operations));
}

std::vector<Offer> offers_of(const Object& heuristic) {
  if (const Object& graph = heuristic.part(Attribute::heuristic_graph); is_fusion(graph)) {
    return fusion_offers(graph);
  }
  const Problem problem = problem_of(heuristic);
  require(heuristic.one<Cudnn::HeuristicMode>(Attribute::heuristic_mode, Type::heuristic_mode) ==
          Cudnn::HeuristicMode::a);
  const Offer plain{.notes = {}, .is_right = true};
  if (std::ranges::count(problem.dilation, cudnn_atomic_dilation) > 0) {
    return {{.notes = {Note::nondeterministic}}, plain};
  }
  if (problem.tensors[1].extents[2] >= cudnn_transformed_taps) {
    return {{.notes = {Note::fft}, .is_right = true}};
  }
  return {{.notes = {Note::tensor_core, Note::nondeterministic}},
          {.notes = {Note::down_converts_inputs}},
          {.notes = {}, .workspace_bytes = int64_t{1} << 40},
          {.notes = {}, .builds = false},
          {.notes = {Note::tensor_core}, .is_right = true},
          plain};
}

std::atomic<int64_t> plans_made = 0;
std::atomic<int64_t> plans_alive = 0;

void finalize(Object& object) {
  require(!object.is_final);
  if (object.kind == Kind::graph) {
    require(object.one<void*>(Attribute::graph_handle, Type::handle) != nullptr);
    require(is_fusion(object) ||
                std::ranges::count(Problem(object.part(Attribute::graph_operations)).dilation,
                                   cudnn_refused_dilation) == 0,
            Status::not_supported);
  } else if (object.kind == Kind::plan) {
    require(object.one<void*>(Attribute::plan_handle, Type::handle) != nullptr);
    require(object.part(Attribute::plan_configuration).offer.builds, Status::not_supported);
    ++plans_made;
    ++plans_alive;
  }
  object.is_final = true;
}

void set_attribute(Object& object, Attribute attribute, Type type, int64_t count,
                   const void* elements) {
  require(!object.is_final && count > 0);
  Object::Value& value = object.values[attribute] = {type, {}, {}};
  if (type == Type::descriptor) {
    for (Cudnn::Descriptor part :
         std::span(static_cast<const Cudnn::Descriptor*>(elements), count)) {
      require(value.parts.emplace_back(described(part)).is_final);
    }
    return;
  }
  const bool is_wide =
      type == Type::handle || type == Type::integer || type == Type::real || type == Type::address;
  const auto* bytes = static_cast<const std::byte*>(elements);
  value.bytes.assign(bytes, bytes + count * (type == Type::boolean ? 1 : is_wide ? 8 : 4));
}

/// Returns the count.
int64_t get_attribute(const Object& object, Attribute attribute, Type type, int64_t wanted,
                      void* elements) {
  require(object.is_final);
  const auto fill = [&](int64_t index, Kind kind, const Offer& offer) {
    Object& blank = described(static_cast<Cudnn::Descriptor*>(elements)[index]);
    require(type == Type::descriptor && blank.kind == kind && !blank.is_final);
    blank = {kind, true, object.values, offer};
  };
  if (object.kind == Kind::heuristic && attribute == Attribute::heuristic_results) {
    const std::vector<Offer> offers = offers_of(object);
    // The count that it first gives is only a bound.
    if (wanted == 0) return std::ssize(offers) + 1;
    const int64_t count = std::min<int64_t>(wanted, std::ssize(offers));
    for (int64_t index = 0; index < count; ++index) fill(index, Kind::configuration, offers[index]);
    return count;
  }
  require(wanted > 0);
  if (object.kind == Kind::configuration && attribute == Attribute::configuration_engine) {
    fill(0, Kind::engine, object.offer);
    return 1;
  }
  if (object.kind == Kind::engine && attribute == Attribute::engine_notes) {
    require(type == Type::note && wanted >= std::ssize(object.offer.notes));
    std::ranges::copy(object.offer.notes, static_cast<Note*>(elements));
    return std::ssize(object.offer.notes);
  }
  require(attribute == Attribute::plan_workspace_bytes && type == Type::integer);
  *static_cast<int64_t*>(elements) =
      object.part(Attribute::plan_configuration).offer.workspace_bytes;
  return 1;
}

void execute(StreamHandle stream, const Object& plan, const Object& pack) {
  require(plan.is_final && pack.is_final && stream != nullptr &&
          driver().stream_synchronize(stream) == runtime::cuda::Result::success);
  const Object& configuration = plan.part(Attribute::plan_configuration);
  if (const Object& graph = configuration.part(Attribute::heuristic_graph); is_fusion(graph)) {
    if (configuration.offer.is_right) run_fusion(graph, pack);
    return;
  }
  const Problem problem = problem_of(configuration);
  const Numbers ids = pack.all(Attribute::variant_pack_ids);
  const auto addresses = pack.all<void*>(Attribute::variant_pack_addresses, Type::address);
  const auto address_of = [&](const Tensor& tensor) {
    void* address = addresses.at(std::ranges::find(ids, tensor.id) - ids.begin());
    require(reinterpret_cast<uintptr_t>(address) % tensor.alignment == 0);
    return address;
  };

  const Offer& offer = configuration.offer;
  const bool is_tf32 =
      problem.tensors[0].dtype == float32 && std::ranges::count(offer.notes, Note::tensor_core) > 0;
  std::array<std::vector<double>, 3> values;
  for (size_t role = 0; role < values.size(); ++role) {
    const Tensor& tensor = problem.tensors[role];
    values[role].resize(tensor.span);
    if (role == problem.written) continue;
    convert(address_of(tensor), tensor.dtype, values[role].data(), float64, tensor.span);
    if (!is_tf32) continue;
    // float16 has as many digits as TF32.
    std::vector<uint16_t> rounded(tensor.span);
    convert(values[role].data(), float64, rounded.data(), float16, tensor.span);
    convert(rounded.data(), float16, values[role].data(), float64, tensor.span);
  }
  if (offer.is_right) problem.accumulate(values);
  if (std::ranges::count(offer.notes, Note::fft) > 0) {
    // One NaN spoils a whole transform.
    std::vector<double>& sums = values[problem.written];
    if (!std::ranges::all_of(sums, [](double sum) { return std::isfinite(sum); })) {
      std::ranges::fill(sums, NAN);
    }
  }
  const Tensor& result = problem.tensors[problem.written];
  convert(values[problem.written].data(), float64, address_of(result), result.dtype, result.span);
  std::memset(pack.one<void*>(Attribute::variant_pack_workspace, Type::address), 0,
              offer.workspace_bytes);
}

Status status_of(const auto& action) {
  try {
    action();
    return Status::success;
  } catch (const Failure& failure) {
    return failure.status;
  }
}

/// A handle is the stream that it was given.
StreamHandle& stream_of(Cudnn::Handle handle) {
  return *static_cast<StreamHandle*>(static_cast<void*>(handle));
}

constexpr Cudnn table{
    .get_cudart_version = []() -> size_t { return 12000; },
    .get_version = []() -> size_t { return 91002; },
    .get_error_string =
        [](Status status) {
          return status == Status::device_allocation_failed ? "no device memory"
                                                            : "a bad parameter";
        },
    .create =
        [](Cudnn::Handle* handle) {
          *handle = static_cast<Cudnn::Handle>(static_cast<void*>(new StreamHandle()));
          return Status::success;
        },
    .destroy =
        [](Cudnn::Handle handle) {
          delete &stream_of(handle);
          return Status::success;
        },
    .set_stream =
        [](Cudnn::Handle handle, StreamHandle stream) {
          stream_of(handle) = stream;
          return Status::success;
        },
    .backend_create_descriptor =
        [](Kind kind, Cudnn::Descriptor* descriptor) {
          *descriptor = new Object{kind};
          return Status::success;
        },
    .backend_destroy_descriptor =
        [](Cudnn::Descriptor descriptor) {
          const Object* object = &described(descriptor);
          if (object->kind == Kind::plan && object->is_final) --plans_alive;
          delete object;
          return Status::success;
        },
    .backend_set_attribute =
        [](Cudnn::Descriptor descriptor, Attribute attribute, Type type, int64_t count,
           const void* elements) {
          return status_of(
              [&] { set_attribute(described(descriptor), attribute, type, count, elements); });
        },
    .backend_get_attribute =
        [](Cudnn::Descriptor descriptor, Attribute attribute, Type type, int64_t wanted,
           int64_t* count, void* elements) {
          return status_of([&] {
            *count = get_attribute(described(descriptor), attribute, type, wanted, elements);
          });
        },
    .backend_finalize =
        [](Cudnn::Descriptor descriptor) {
          return status_of([&] { finalize(described(descriptor)); });
        },
    .backend_execute =
        [](Cudnn::Handle handle, Cudnn::Descriptor plan, Cudnn::Descriptor pack) {
          return status_of([&] { execute(stream_of(handle), described(plan), described(pack)); });
        },
};

}  // namespace
}  // namespace cudnn_stand_in

const routines::Cudnn* cudnn() { return &cudnn_stand_in::table; }

LibraryPlans cudnn_plans() { return {cudnn_stand_in::plans_made, cudnn_stand_in::plans_alive}; }

}  // namespace ingot::emulator
