// The key loops for x86-64-v4.
#ifdef __x86_64__
#include <immintrin.h>

#include <type_traits>

#include "routines/sort/simd_keys.hpp"

namespace ingot::routines {
namespace {

template <class KeyType>
struct Avx512 {
  using Key = KeyType;
  using Vector [[gnu::vector_size(64)]] = Key;
  static constexpr int lanes = 64 / sizeof(Key);
  static constexpr int registers = 32;
  static constexpr int words_in_key = sizeof(Key) / 4;

  static __mmask16 words_of_first(int count) { return (1U << count * words_in_key) - 1; }

  static Vector load_first(const Key* keys, int count) {
    return Vector(_mm512_mask_loadu_epi32(_mm512_set1_epi32(-1), words_of_first(count), keys));
  }

  static void store_first(Key* keys, int count, Vector vector) {
    _mm512_mask_storeu_epi32(keys, words_of_first(count), __m512i(vector));
  }

  static unsigned up_to(Vector vector, Vector limits) {
    std::conditional_t<lanes == 16, __mmask16, __mmask8> bits =
        lanes == 16 ? _mm512_cmple_epu32_mask(__m512i(vector), __m512i(limits))
                    : _mm512_cmple_epu64_mask(__m512i(vector), __m512i(limits));
    // g++ 12 may merge the widening into the comparison, and then spill only the narrow part.
    asm("" : "+k"(bits));
    return bits;
  }

  /// Into a register, since some processors compress to memory very slowly.
  static Vector compress(Vector vector, unsigned bits) {
    return Vector(lanes == 16 ? _mm512_maskz_compress_epi32(bits, __m512i(vector))
                              : _mm512_maskz_compress_epi64(bits, __m512i(vector)));
  }

  static void split(Vector vector, unsigned bits, Key* left, Key* right) {
    const int rest = lanes - __builtin_popcount(bits);
    _mm512_storeu_si512(left, __m512i(compress(vector, bits)));
    store_first(right - rest, rest, compress(vector, ~bits));
  }
};

}  // namespace

constinit const KeyLoopSet avx512_key_loops{SimdKeys<Avx512<uint32_t>>::loops(),
                                            SimdKeys<Avx512<uint64_t>>::loops()};

}  // namespace ingot::routines
#endif
