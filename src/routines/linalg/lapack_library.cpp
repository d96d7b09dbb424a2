#include "routines/linalg/lapack_library.hpp"

#include <fmt/format.h>

#include <optional>

#include "runtime/os/fork.hpp"

namespace ingot::routines {
namespace {

/// A library with 64-bit integers has the same names, and writes all of these.
bool has_narrow_integers(const runtime::DynamicLibrary& library) {
  const auto get_version = library.find<void(int32_t*, int32_t*, int32_t*)>("ilaver_");
  alignas(int64_t) std::array<int32_t, 6> version{-1, -1, -1, -1, -1, -1};
  if (get_version != nullptr) get_version(&version[0], &version[2], &version[4]);
  return version[0] > 0 && version[1] == -1;
}

std::optional<Lapack> find_lapack() {
  BlasLibrary* blas = BlasLibrary::instance();
  if (blas == nullptr || !has_narrow_integers(blas->file())) return {};
  bool is_complete = true;
  const auto family = [&](std::string_view real, std::string_view complex = "") {
    Lapack::Family functions;
    for (size_t index = 0; index < functions.size(); ++index) {
      const std::string_view name = index < 2 || complex.empty() ? real : complex;
      functions[index] =
          blas->file().find<void()>(fmt::format("{}{}_", "sdcz"[index], name).c_str());
      is_complete &= functions[index] != nullptr;
    }
    return functions;
  };
  const Lapack lapack{
      *blas,           family("getrf"), family("getrf2"),         family("trsm"),
      family("potrf"), family("geqrf"), family("orgqr", "ungqr"), family("syevd", "heevd"),
      family("gesdd"), family("geev")};
  return is_complete ? std::optional(lapack) : std::nullopt;
}

}  // namespace

const Lapack* Lapack::instance() {
  // A child would wait for ever for a search that it found half done.
  const runtime::ForkGuard no_fork;
  static const std::optional<Lapack> lapack = find_lapack();
  return lapack ? &*lapack : nullptr;
}

}  // namespace ingot::routines
