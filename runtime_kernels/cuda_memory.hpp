// A GPU thread's loads and stores: vectors, guards at the end of an axis, and atomics.
#pragma once

#include "runtime_kernels/arithmetic.hpp"

namespace ingot::kernel {

INGOT_INLINE i64 number_of_thread() { return i64{blockIdx.x} * blockDim.x + threadIdx.x; }

/// Kernels are launched before their predecessors end, which hides most of a launch's latency.
INGOT_INLINE void await_earlier_kernels() {
#if INGOT_SM >= 90
  asm volatile("griddepcontrol.launch_dependents;");
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/// Elements that move in one instruction. They are held as words and unpacked only when used, so
/// that a guarded load does not wait for its data inside the guard.
template <class T, int count>
struct alignas(sizeof(T) * count) Pack {
  static constexpr int bytes = sizeof(T) * count;
  using Word =
      traits::Choose<(sizeof(T) >= 4 || count == 1), T, traits::Choose<(bytes >= 4), u32, u16>>;
  static constexpr int per_word = traits::bit_count<Word> / traits::bit_count<T>;

  Word words[count / per_word];

  INGOT_INLINE T operator[](int lane) const {
    if constexpr (per_word == 1) {
      return words[lane];
    } else {
      const auto bits = words[lane / per_word] >> (lane % per_word * traits::bit_count<T>);
      return op::bitcast<T>(static_cast<traits::Bits<T>>(bits));
    }
  }

  /// The lane must be zero.
  INGOT_INLINE void set(int lane, T element) {
    if constexpr (per_word == 1) {
      words[lane] = element;
    } else {
      const Word bits = op::bitcast<traits::Bits<T>>(element);
      words[lane / per_word] |= bits << (lane % per_word * traits::bit_count<T>);
    }
  }
};

template <class T>
INGOT_INLINE T load(const T* address, bool is_valid = true) {
  T element{};
  if (is_valid) element = *address;
  return element;
}

/// Asks the L2 cache for what will be loaded soon.
INGOT_INLINE void prefetch([[maybe_unused]] const void* address,
                           [[maybe_unused]] bool is_valid = true) {
#if INGOT_SM
  if (is_valid) asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

template <int count, class T>
INGOT_INLINE Pack<T, count> load_pack(const T* address, bool is_valid = true) {
  return load(reinterpret_cast<const Pack<T, count>*>(address), is_valid);
}

/// For a pack that may straddle the end of an axis.
template <int count, class T>
INGOT_INLINE Pack<T, count> load_pack(const T* address, bool is_whole,
                                      const bool (&is_valid)[count]) {
  if (is_whole) return load_pack<count>(address);
  Pack<T, count> pack{};
  INGOT_UNROLL for (int lane = 0; lane < count; ++lane) {
    pack.set(lane, load(address + lane, is_valid[lane]));
  }
  return pack;
}

/// Bytes that may start anywhere, held as the aligned words that they lie in.
template <class T, int count>
struct UnalignedPack {
  u32 words[count / 4 + 1];
  u32 skipped_bytes;

  INGOT_INLINE T operator[](int lane) const {
    const u64 pair = u64{words[lane / 4 + 1]} << 32 | words[lane / 4];
    const auto word = static_cast<u32>(pair >> 8 * skipped_bytes);
    return op::bitcast<T>(static_cast<u8>(word >> lane % 4 * 8));
  }
};

/// Reads only the words that hold one of the `wanted` bytes, a bit for each.
template <int count, class T>
INGOT_INLINE UnalignedPack<T, count> load_words(const T* address, u32 wanted, bool is_valid) {
  UnalignedPack<T, count> pack;
  pack.skipped_bytes = reinterpret_cast<u64>(address) % 4;
  const u32* words = reinterpret_cast<const u32*>(address - pack.skipped_bytes);
  INGOT_UNROLL for (int word = 0; word <= count / 4; ++word) {
    // Byte 4n lies in word n wherever the pack starts, so the compiler can often decide this.
    const bool is_needed =
        (wanted >> 4 * word & 1U) != 0 || (wanted << pack.skipped_bytes >> 4 * word & 0xfU) != 0;
    pack.words[word] = load(words + word, is_valid && is_needed);
  }
  return pack;
}

template <int count, class T>
INGOT_INLINE UnalignedPack<T, count> load_unaligned(const T* address, bool is_valid = true) {
  return load_words<count>(address, (1U << count) - 1, is_valid);
}

template <int count, class T>
INGOT_INLINE UnalignedPack<T, count> load_unaligned(const T* address, bool /*is_whole*/,
                                                    const bool (&is_valid)[count]) {
  u32 wanted = 0;
  INGOT_UNROLL for (int lane = 0; lane < count; ++lane) wanted |= u32{is_valid[lane]} << lane;
  return load_words<count>(address, wanted, true);
}

template <class T>
INGOT_INLINE void store(T* address, T element, bool is_valid = true) {
  if (is_valid) *address = element;
}

template <int count, class T>
INGOT_INLINE void store_pack(T* address, const T (&elements)[count], bool is_valid = true) {
  Pack<T, count> pack{};
  INGOT_UNROLL for (int lane = 0; lane < count; ++lane) pack.set(lane, elements[lane]);
  store(reinterpret_cast<Pack<T, count>*>(address), pack, is_valid);
}

template <int count, class T>
INGOT_INLINE void store_pack(T* address, const T (&elements)[count], bool is_whole,
                             const bool (&is_valid)[count]) {
  if (is_whole) return store_pack<count>(address, elements);
  INGOT_UNROLL for (int lane = 0; lane < count; ++lane) {
    store(address + lane, elements[lane], is_valid[lane]);
  }
}

/// There are no atomics narrower than 4 bytes, so this swaps the word that holds the element.
template <class T, class Change>
INGOT_INLINE void atomic_change(T* address, Change change) {
  using Bits = traits::Bits<T>;
  using Word = traits::Choose<sizeof(T) == 8, u64, u32>;
  const u32 byte = reinterpret_cast<u64>(address) % sizeof(Word);
  Word* word = reinterpret_cast<Word*>(reinterpret_cast<char*>(address) - byte);
  Word seen = 0;
  Word expected = 0;
  do {
    expected = seen;
    const auto old = static_cast<Bits>(expected >> 8 * byte);
    const Word changed = op::bitcast<Bits>(change(op::bitcast<T>(old)));
    seen = atomicCAS(word, expected, expected ^ ((old ^ changed) << 8 * byte));
  } while (seen != expected);
}

/// The hardware's addition takes only f32 terms, and flushes subnormal operands and results.
template <class Term>
INGOT_INLINE void atomic_add_to_f32(f32* address, Term term) {
  constexpr u32 minus_zero = traits::sign_mask<f32>;
  const auto narrowed = static_cast<f32>(term);
  if (narrowed == term && op::abs(narrowed) >= 0x1p-100F) {
    // Such a term rounds a subnormal away, and cannot cancel to one.
    atomicAdd(address, narrowed);
  } else if (term == 0) {
    atomicCAS(reinterpret_cast<u32*>(address), minus_zero, op::bitcast<u32>(narrowed));
  } else {
    // Takes the sum out, leaving the identity, and on putting it back picks up what others left
    // meanwhile. Unlike compare-and-swap, this wastes no work however many threads contend.
    do {
      const auto sum = static_cast<f32>(atomicExch(address, -0.0F) + term);
      term = atomicExch(address, sum);
    } while (term != 0 || !op::signbit(term));
  }
}

template <class Shown, class T, class Term>
INGOT_INLINE void atomic_add(T* address, Term term, bool is_valid = true) {
  if (!is_valid) return;
  if constexpr (traits::is_complex<T>) {
    atomic_add<decltype(T::re)>(&address->re, term.re);
    atomic_add<decltype(T::im)>(&address->im, term.im);
  } else if constexpr (traits::is_same<T, f32>) {
    atomic_add_to_f32(address, term);
  } else if constexpr (sizeof(T) < 4 || !traits::is_same<T, Term>) {
    atomic_change(address, [=](T element) { return added<Shown>(element, term); });
  } else if constexpr (traits::is_floating<T>) {
    atomicAdd(address, term);
  } else {
    atomicAdd(reinterpret_cast<traits::Bits<T>*>(address), static_cast<traits::Bits<T>>(term));
  }
}

INGOT_INLINE void atomic_maximum(i64* address, i64 x, bool is_valid = true) {
  if (is_valid) atomicMax(address, x);
}

/// Passes `holds` on, and sets the error flag if a lane that is within the array fails.
INGOT_INLINE bool require(bool holds, bool is_valid, i32* flag, i32 error) {
  if (is_valid && !holds) *flag = error;
  return holds;
}

}  // namespace ingot::kernel
