#include "routines/fft/fftw_library.hpp"

#include <fmt/format.h>

#include <optional>

#include "runtime/os/environment.hpp"
#include "runtime/os/fork.hpp"
#include "runtime/os/loader.hpp"

namespace ingot::routines {
namespace {

Fftw::Precision load_precision(const runtime::DynamicLibrary& library, std::string_view prefix) {
  const auto resolver = library.resolver("FFTW", "FFTW 3 in single and double precision");
  const auto resolve = [&](auto*& function, std::string_view name) {
    resolver(function, fmt::format("{}_{}", prefix, name).c_str());
  };
  Fftw::Precision table{};
  resolve(table.plan_guru64_dft, "plan_guru64_dft");
  resolve(table.plan_guru64_dft_r2c, "plan_guru64_dft_r2c");
  resolve(table.plan_guru64_dft_c2r, "plan_guru64_dft_c2r");
  resolve(table.execute_dft, "execute_dft");
  resolve(table.execute_dft_r2c, "execute_dft_r2c");
  resolve(table.execute_dft_c2r, "execute_dft_c2r");
  resolve(table.destroy_plan, "destroy_plan");
  return table;
}

std::optional<Fftw> find_fftw() {
  const std::optional<std::string> chosen = runtime::environment_text("INGOT_FFTW");
  if (chosen == "none") return {};
  const std::string name = chosen.value_or("libfftw3.so.3");
  // FFTW itself has a file for each precision.
  std::string single_name = name;
  if (const size_t place = name.rfind("fftw3."); place != std::string::npos) {
    single_name.insert(place + 5, "f");
  }
  const runtime::DynamicLibrary doubles(name);
  const runtime::DynamicLibrary singles(single_name);
  if (!chosen && !(doubles && singles)) return {};
  const Fftw::Precision double_precision = load_precision(doubles, "fftw");
  return Fftw{doubles.path(), load_precision(singles, "fftwf"), double_precision};
}

}  // namespace

const Fftw* system_fftw() {
  // A child would wait for ever for a load that it found half done.
  const runtime::ForkGuard no_fork;
  static const std::optional<Fftw> fftw = find_fftw();
  return fftw ? &*fftw : nullptr;
}

}  // namespace ingot::routines
