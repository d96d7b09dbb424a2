// Compares Ingot's own declarations of a library with those of its header.
#pragma once

#include <type_traits>

namespace ingot::test {

/// Whether two types are passed alike, and so is what they point to. Handles are opaque.
template <class Ours, class Theirs>
constexpr bool alike() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    return alike<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  } else if constexpr (requires { sizeof(Ours) + sizeof(Theirs); }) {
    return sizeof(Ours) == sizeof(Theirs) && alignof(Ours) == alignof(Theirs) &&
           std::is_pointer_v<Ours> == std::is_pointer_v<Theirs>;
  } else {
    return std::is_void_v<Ours> == std::is_void_v<Theirs> &&
           std::is_class_v<Ours> == std::is_class_v<Theirs>;
  }
}

template <class OurResult, class... Ours, class TheirResult, class... Theirs>
constexpr bool same_abi(OurResult (* /*ours*/)(Ours...), TheirResult (* /*theirs*/)(Theirs...)) {
  return alike<OurResult, TheirResult>() && (alike<Ours, Theirs>() && ...);
}

constexpr bool same(auto ours, auto theirs) {
  return static_cast<int>(ours) == static_cast<int>(theirs);
}

}  // namespace ingot::test
