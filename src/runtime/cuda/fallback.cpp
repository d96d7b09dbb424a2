#include "runtime/cuda/fallback.hpp"

#include <fmt/format.h>

#include <array>
#include <complex>
#include <cstring>
#include <utility>

#include "codegen/calls/calls.hpp"
#include "runtime_kernels/fallback_arguments.hpp"

namespace ingot::runtime::cuda {
namespace {

using kernel::fallback_threads;

constexpr std::string_view fallback_source = R"(#include "runtime_kernels/cuda_{family}.hpp"

using namespace ingot::kernel;

using Arguments = {arguments};

extern "C" __global__ void __launch_bounds__({threads}) {name}(const Arguments args) {{
  await_earlier_kernels();
  {function}(args);
}}
)";

std::shared_ptr<const LoadedKernel> load_source(Backend& gpu, const codegen::Source& source) {
  return gpu.load(std::array{&source}).front();
}

/// A kernel that passes its struct of `arguments` to a `function` of cuda_FAMILY.hpp.
std::shared_ptr<const LoadedKernel> load_instance(Backend& gpu, std::string_view family,
                                                  std::string_view arguments,
                                                  const std::string& function,
                                                  const std::string& name) {
  using fmt::arg;
  return load_source(
      gpu, {.name = name,
            .text = fmt::format(fmt::runtime(fallback_source), arg("family", family),
                                arg("arguments", arguments), arg("threads", fallback_threads),
                                arg("name", name), arg("function", function)),
            .description = function + "\n"});
}

template <class Arguments>
void launch_instance(Backend& gpu, const LoadedKernel& instance, int64_t blocks,
                     const Arguments& arguments) {
  alignas(16) const Arguments aligned = arguments;
  gpu.launch(instance, {blocks, fallback_threads}, std::as_bytes(std::span(&aligned, 1)));
}

kernel::StridedMatrices strided(const std::byte* first, const graph::Matrices& matrices) {
  return {.first = first,
          .batch_stride = matrices.batch_stride,
          .row_stride = matrices.is_transposed ? 1 : matrices.leading,
          .column_stride = matrices.is_transposed ? matrices.leading : 1};
}

/// Spatial axes that the shape lacks come last, with one element.
kernel::Volumes as_volumes(const Shape& shape, bool is_channels_last) {
  kernel::Volumes volumes{};
  for (int axis = 0; axis < kernel::Volumes::axes; ++axis) {
    volumes.extents[axis] = axis < rank(shape) ? shape[axis] : 1;
  }
  int64_t stride = 1;
  for (const int axis : is_channels_last ? std::array{1, 4, 3, 2, 0} : std::array{4, 3, 2, 1, 0}) {
    volumes.strides[axis] = std::exchange(stride, stride * volumes.extents[axis]);
  }
  return volumes;
}

/// Instruction 1 is the running sum of the buffer that is instruction 0.
graph::Program program_of(const codegen::RunningSumArguments& sum) {
  using Element = codegen::RunningSumArguments::Element;
  graph::Instruction row{};
  row.kind = graph::Kind::buffer;
  row.dtype = sum.element == Element::integer64 ? int64
              : sum.element == Element::real32  ? float32
                                                : float64;
  row.size = sum.length;

  graph::Parameters parameters;
  pack(graph::ScanShape{.outer = 1, .length = sum.length, .inner = 1}, parameters);
  graph::Instruction scan = row;
  scan.kind = graph::Kind::call;
  scan.code = static_cast<uint8_t>(graph::Routine::cumulative_sum);
  scan.input_count = 1;
  scan.word_count = static_cast<uint16_t>(parameters.words().size());

  graph::Program program;
  program.instructions = {row, scan};
  program.words.assign(parameters.words().begin(), parameters.words().end());
  return program;
}

/// Launches a `function` of cuda_direct_convolution.hpp.
void launch_direct(std::string_view function, int elements_for_a_thread,
                   const codegen::ConvolutionArguments& arguments, Backend& gpu) {
  static constexpr std::array passes{"forward", "input_gradient", "weight_gradient"};
  const graph::Convolution& convolution = arguments.convolution;
  kernel::DirectConvolution direct{
      .first = arguments.first,
      .second = arguments.second,
      .result = arguments.result,
      .input = as_volumes(convolution.input, convolution.is_channels_last),
      .weight = as_volumes(convolution.weight, convolution.is_channels_last),
      .output = as_volumes(convolution.output, convolution.is_channels_last)};
  for (int axis = 0; axis < convolution.dimensions(); ++axis) {
    direct.stride[axis] = convolution.stride[axis];
    direct.padding[axis] = convolution.padding[axis];
    direct.dilation[axis] = convolution.dilation[axis];
  }
  const std::string_view pass = passes[static_cast<size_t>(convolution.pass)];
  const std::string_view type = info(arguments.dtype).kernel_type;
  const auto instance =
      load_instance(gpu, "direct_convolution", "DirectConvolution",
                    fmt::format("{}<{}, ConvolutionPass::{}>", function, type, pass),
                    fmt::format("{}_{}_{}", function, pass, type));
  launch_instance(gpu, *instance,
                  ceil_div(element_count(convolution.result()),
                           int64_t{fallback_threads} * elements_for_a_thread),
                  direct);
}

}  // namespace

void run_fallback(const codegen::GemmArguments& arguments, Backend& gpu) {
  const graph::Product& product = arguments.product;
  run_fallback(arguments,
               {.batch_stride = product.rows * product.columns, .leading = product.columns}, gpu);
}

void run_fallback(const codegen::GemmArguments& arguments, const graph::Matrices& results,
                  Backend& gpu) {
  const graph::Product& product = arguments.product;
  const graph::Epilogue& epilogue = product.epilogue;
  const DtypeInfo& operand = info(arguments.operand_dtype);
  const DtypeInfo& result = info(arguments.result_dtype);
  const auto factor = [&](const codegen::GemmArguments::Number& number) {
    const auto value = arguments.widened(number).as<std::complex<double>>();
    return kernel::c128{value.real(), value.imag()};
  };
  const bool has_bias = epilogue.addend == graph::Epilogue::Addend::bias;
  const kernel::TiledProduct tiled{
      .a = strided(arguments.first_of_a(), product.a),
      .b = strided(arguments.first_of_b(), product.b),
      .bias = has_bias ? arguments.bias + epilogue.bias_offset * result.bytes : nullptr,
      .c = arguments.c,
      .c_batch_stride = results.batch_stride,
      .c_row_stride = results.leading,
      .rows = product.rows,
      .depth = product.depth,
      .columns = product.columns,
      .alpha = factor(arguments.alpha),
      .beta = factor(arguments.beta),
      .rectifies = epilogue.rectifies};
  const auto instance =
      load_instance(gpu, "tiled_product", "TiledProduct",
                    fmt::format("multiply_tiles<{}, {}>", operand.kernel_type, result.kernel_type),
                    fmt::format("tiled_product_{}_{}", operand.kernel_type, result.kernel_type));
  constexpr int64_t side = kernel::TiledProduct::tile_side;
  launch_instance(gpu, *instance,
                  product.batch * ceil_div(product.rows, side) * ceil_div(product.columns, side),
                  tiled);
}

void run_fallback(const codegen::ConvolutionArguments& arguments, Backend& gpu) {
  launch_direct("convolve_directly", 1, arguments, gpu);
}

void recompute_non_finite(const codegen::ConvolutionArguments& arguments, Backend& gpu) {
  launch_direct("recompute_non_finite", kernel::DirectConvolution::checked_together, arguments,
                gpu);
}

void run_fallback(const codegen::SortArguments& arguments, Backend& gpu) {
  const codegen::Ranking& ranking = arguments.ranking;
  const int bits = 8 * ranking.bytes;
  const auto instance =
      load_instance(gpu, "merge_sort", "MergePass", fmt::format("merge_sort_pass<u{}>", bits),
                    fmt::format("merge_sort_u{}", bits));
  std::vector<int64_t> runs{0};
  for (int64_t run = kernel::MergePass::first_run; run < arguments.length; run *= 2) {
    runs.push_back(run);
  }

  // Passes go back and forth between two buffers, and the last one writes the first of the two.
  const int64_t size = arguments.rows * arguments.length;
  std::vector<std::unique_ptr<Allocation>> scratch;
  const auto take = [&](int64_t item_bytes) -> void* {
    return scratch.emplace_back(gpu.allocate(size * item_bytes))->address();
  };
  const std::array elements{arguments.gives_positions ? take(ranking.bytes) : arguments.out,
                            take(ranking.bytes)};
  std::array<void*, 2> positions{};
  if (arguments.gives_positions) positions = {arguments.out, take(sizeof(int64_t))};

  kernel::MergePass pass{.in = arguments.in,
                         .size = size,
                         .length = arguments.length,
                         .sign = ranking.sign,
                         .infinity = ranking.infinity};
  for (size_t index = 0; index < runs.size(); ++index) {
    const size_t side = (runs.size() - 1 - index) % 2;
    pass.run = runs[index];
    pass.out = elements[side];
    pass.out_positions = static_cast<kernel::i64*>(positions[side]);
    launch_instance(gpu, *instance, ceil_div(size, fallback_threads), pass);
    pass.in = pass.out;
    pass.in_positions = pass.out_positions;
  }
}

/// It runs what would have been planned for a GPU with no CUB part.
void run_fallback(const codegen::RunningSumArguments& arguments, Backend& gpu) {
  Target target = gpu.target();
  target.has_cub = false;
  std::vector<codegen::Launchable> launches =
      codegen::write_scan({program_of(arguments), 1, target});
  int64_t scratch_bytes = 0;
  for (const auto& code : launches) scratch_bytes = std::max(scratch_bytes, code.partial_bytes);
  const auto scratch = gpu.allocate(scratch_bytes);

  for (codegen::Launchable& code : launches) {
    for (const codegen::Binding& binding : code.bindings) {
      const void* address = scratch->address();
      if (binding.kind == codegen::Binding::Kind::counters) address = gpu.counters();
      if (binding.kind == codegen::Binding::Kind::buffer) {
        address = binding.instruction == 0 ? arguments.in : arguments.out;
      }
      std::memcpy(&code.arguments[binding.offset], &address, sizeof address);
    }
    gpu.launch(*load_source(gpu, code.source), code.grid, code.arguments);
  }
}

}  // namespace ingot::runtime::cuda
