// Every row of the operation table compiles, for every dtype that it takes and on every back end.
#include "graph/operation.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>
#include <string>
#include <vector>

#include "runtime/cpu/host_compiler.hpp"
#include "runtime/cuda/nvrtc_compiler.hpp"
#include "support/expect.hpp"

namespace ingot::graph {
namespace {

using test::all_dtypes;

constexpr std::array all_ops{
#define INGOT_OPERATION(name, ...) Op::name,
#include "ingot/elementwise.def"
};

struct Call {
  std::string function;
  std::vector<Dtype> operands;
  Dtype result;
};

void add_conversions(std::vector<Call>& calls, Op op, Dtype from) {
  for (const Dtype to : all_dtypes) {
    if (op == Op::bitcast && itemsize(to) != itemsize(from)) continue;
    calls.push_back({fmt::format("op::{}<{}>", info(op).name, info(to).kernel_type), {from}, to});
  }
}

void add_calls(std::vector<Call>& calls, Op op, Dtype dtype) {
  if (op == Op::cast || op == Op::bitcast) return add_conversions(calls, op, dtype);
  const OpInfo& row = info(op);
  std::vector<std::vector<Dtype>> signatures{std::vector(static_cast<size_t>(row.arity), dtype)};
  if (op == Op::where) signatures[0][0] = bool_;
  if (op == Op::ldexp) signatures[0][1] = int64;
  if (is_complex(dtype)) {
    if (op == Op::multiply || op == Op::divide) signatures.push_back({dtype, real_dtype(dtype)});
    if (op == Op::multiply) signatures.push_back({real_dtype(dtype), dtype});
  }
  for (const std::vector<Dtype>& operands : signatures) {
    const Dtype result = row.rule.result_for(dtype);
    calls.push_back({fmt::format("op::{}", row.name), operands, result});
    if (row.has_fast_form) calls.push_back({fmt::format("fast::{}", row.name), operands, result});
  }
}

/// A statement that makes the call on elements of `in`, and checks the type of its result.
std::string statement(const Call& call, size_t slot) {
  std::string arguments;
  for (size_t index = 0; index < call.operands.size(); ++index) {
    arguments += fmt::format("{}*({}*)&in[{}]", index == 0 ? "" : ", ",
                             info(call.operands[index]).kernel_type, index);
  }
  return fmt::format(
      "static_assert(traits::is_same<decltype({0}({1})), {2}>);\n*({2}*)&out[{3}] = {0}({1});\n",
      call.function, arguments, info(call.result).kernel_type, slot);
}

std::string scalar_calls(Op op) {
  std::vector<Call> calls;
  for (const Dtype dtype : all_dtypes) {
    if (info(op).rule.computes_in(dtype)) add_calls(calls, op, dtype);
  }
  std::string text;
  for (size_t slot = 0; slot < calls.size(); ++slot) text += statement(calls[slot], slot);
  return text;
}

std::string vector_calls(Op op) {
  const OpInfo& row = info(op);
  if (!row.is_vector_math) return "";
  std::string text;
  for (const Dtype dtype : {float32, float64}) {
    const std::string_view type = info(dtype).kernel_type;
    const std::string input = fmt::format("(const {}*)in, ", type);
    text += fmt::format("lanes::{}(({}*)out, {}{}9);\n", row.name, type, input,
                        row.arity == 2 ? input : "");
  }
  if (op == Op::exp) text += "lanes::exp((c64*)out, (const c64*)in, 9);\n";
  return text;
}

/// A function for each operation, since compilers take far longer over a single large one.
codegen::Source source(std::string_view header, std::string_view qualifier,
                       std::string (*calls)(Op)) {
  std::string text = fmt::format(
      "#include \"runtime_kernels/{}\"\n#include \"runtime_kernels/samplers.hpp\"\n"
      "using namespace ingot::kernel;\n",
      header);
  for (const Op op : all_ops) {
    if (op == Op::user) continue;
    text += fmt::format(
        "extern \"C\" {} void call_{}(c128* __restrict__ out, const c128* __restrict__ in) "
        "{{\n{}}}\n",
        qualifier, info(op).name, calls(op));
  }
  return {.name = "call_add", .text = text};
}

TEST(Operations, CompileForTheCpuWithAndWithoutVectorMath) {
  auto settings = runtime::HostCompiler::native_settings();
  settings.flags.emplace_back("-O0");
  const runtime::HostCompiler native(settings);
  EXPECT_NO_THROW(native.compile(source("complex.hpp", "", scalar_calls)));
  EXPECT_NO_THROW(native.compile(source("cpu_complex_math.hpp", "", vector_calls)));
  settings.flags.emplace_back("-UINGOT_HAS_LIBMVEC");
  const runtime::HostCompiler portable(settings);
  EXPECT_NO_THROW(portable.compile(source("cpu_complex_math.hpp", "", vector_calls)));
}

class OperationsOnGpus : public testing::TestWithParam<int> {};

TEST_P(OperationsOnGpus, CompileUnderNvrtc) {
  const runtime::cuda::NvrtcCompiler compiler(GetParam());
  if (runtime::cuda::find_nvrtc().empty()) GTEST_SKIP() << "NVRTC is not installed";
  EXPECT_NO_THROW(compiler.compile(source("complex.hpp", "__global__", scalar_calls)));
}

INSTANTIATE_TEST_SUITE_P(Sm, OperationsOnGpus, testing::Values(75, 90, 100),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace ingot::graph
