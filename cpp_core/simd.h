// 128-bit vectors, the width of a Raspberry Pi's.
//
// Kernels are written once, in GCC's vector extensions. The few operations that those cannot spell
// are named here, and this is the only file that knows NEON from SSE. Each gives the same bits on
// both.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#if defined(__aarch64__)
#include <arm_neon.h>
#define EDGEVISION_PICK(neon, sse) neon
#else
#include <smmintrin.h>
#define EDGEVISION_PICK(neon, sse) sse
#endif

namespace edgevision {

constexpr int kLanes = 16;

using U8 = uint8_t __attribute__((vector_size(16)));
using I8 = int8_t __attribute__((vector_size(16)));
using U16 = uint16_t __attribute__((vector_size(16)));
using I16 = int16_t __attribute__((vector_size(16)));
using I32 = int32_t __attribute__((vector_size(16)));
using F32 = float __attribute__((vector_size(16)));

template <typename Vector> inline Vector load(const void* from) {
  Vector vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

template <typename Vector> inline void store(void* to, Vector vector) {
  std::memcpy(to, &vector, sizeof vector);
}

constexpr int kCacheLine = 64;

// Asks for the cache line that is `ahead` bytes on, which need not exist.
inline void prefetch(const void* from, ptrdiff_t ahead = 0) {
  __builtin_prefetch((const void*)(uintptr_t(from) + ahead)); // NOLINT(performance-no-int-to-ptr)
}

template <typename Vector> inline Vector least(Vector a, Vector b) { return a < b ? a : b; }
template <typename Vector> inline Vector most(Vector a, Vector b) { return a > b ? a : b; }

// a - b, or 0 where b is larger.
inline U8 excess(U8 a, U8 b) {
  return (U8)EDGEVISION_PICK(vqsubq_u8(a, b), _mm_subs_epu8((__m128i)a, (__m128i)b));
}

// (a + b + 1) / 2
inline U8 mean(U8 a, U8 b) {
  return (U8)EDGEVISION_PICK(vrhaddq_u8(a, b), _mm_avg_epu8((__m128i)a, (__m128i)b));
}
inline I16 mean(I16 a, I16 b) { // for values that are not negative
  return (I16)EDGEVISION_PICK(vrhaddq_s16(a, b), _mm_avg_epu16((__m128i)a, (__m128i)b));
}

// The sums of neighbouring bytes.
inline I16 pair_sums(U8 a) {
  return (I16)EDGEVISION_PICK(vpaddlq_u8(a), _mm_maddubs_epi16((__m128i)a, _mm_set1_epi8(1)));
}

// The sums of neighbouring products.
inline I32 pair_products(I16 a, I16 b) {
  return (I32)EDGEVISION_PICK(
      vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b)),
      _mm_madd_epi16((__m128i)a, (__m128i)b));
}
inline int32_t sum_of(I32 a) { return a[0] + a[1] + a[2] + a[3]; }

// The 8 words that start `kWords` into `first`, and go on into `second`.
template <int kWords> inline I16 slid(I16 first, I16 second) {
  return (I16)EDGEVISION_PICK(vextq_s16(first, second, kWords),
                              _mm_alignr_epi8((__m128i)second, (__m128i)first, 2 * kWords));
}

// In each word, (128 - share) times its first byte and `share` times its second; 0 <= share < 128.
inline I16 blend_pairs(U8 pairs, I16 share) {
#if defined(__aarch64__)
  const U8 weights = (U8)(share * 255 + 128);
  return (I16)vpaddq_u16(vmull_u8(vget_low_u8(pairs), vget_low_u8(weights)),
                         vmull_high_u8(pairs, weights));
#else // weights are signed here, so they are negated to reach 128
  return -(I16)_mm_maddubs_epi16((__m128i)pairs, (__m128i)((U16)share * uint16_t(-255) + 128));
#endif
}

// Writes the two halves of a vector to two places.
inline void store_halves(void* first, void* second, U8 both) {
  using Halves = double __attribute__((vector_size(16)));
  store(first, ((Halves)both)[0]);
  store(second, ((Halves)both)[1]);
}

// a * b / 32768, rounded. `b` is not negative.
inline I16 scaled(I16 a, I16 b) {
  return (I16)EDGEVISION_PICK(vqrdmulhq_s16(a, b), _mm_mulhrs_epi16((__m128i)a, (__m128i)b));
}

// Narrowing saturates.
inline U8 narrow(I16 low, I16 high) {
  return (U8)EDGEVISION_PICK(vqmovun_high_s16(vqmovun_s16(low), high),
                             _mm_packus_epi16((__m128i)low, (__m128i)high));
}
inline I16 narrow(I32 low, I32 high) {
  return (I16)EDGEVISION_PICK(vqmovn_high_s32(vqmovn_s32(low), high),
                              _mm_packs_epi32((__m128i)low, (__m128i)high));
}

inline I16 widen_low(I8 a) {
  return (I16)EDGEVISION_PICK(vmovl_s8(vget_low_s8(a)), _mm_cvtepi8_epi16((__m128i)a));
}
inline I16 widen_high(I8 a) {
  return (I16)EDGEVISION_PICK(vmovl_high_s8(a), _mm_cvtepi8_epi16(_mm_srli_si128((__m128i)a, 8)));
}
inline I16 widen_low(U8 a) {
  return (I16)EDGEVISION_PICK(vmovl_u8(vget_low_u8(a)), _mm_cvtepu8_epi16((__m128i)a));
}
inline I16 widen_high(U8 a) {
  return (I16)EDGEVISION_PICK(vmovl_high_u8(a), _mm_unpackhi_epi8((__m128i)a, __m128i{}));
}
inline I32 widen_low(I16 a) {
  return (I32)EDGEVISION_PICK(vmovl_s16(vget_low_s16(a)), _mm_cvtepi16_epi32((__m128i)a));
}
inline I32 widen_high(I16 a) {
  return (I32)EDGEVISION_PICK(vmovl_high_s16(a), _mm_cvtepi16_epi32(_mm_srli_si128((__m128i)a, 8)));
}

// table[index] for indices from 0 to 15.
inline I8 look_up(I8 table, I8 index) {
  return (I8)EDGEVISION_PICK(vqtbl1q_s8(table, (U8)index),
                             _mm_shuffle_epi8((__m128i)table, (__m128i)index));
}

// `mask` comes from a comparison: each lane is all ones or all zeros.
inline I8 choose(I8 mask, I8 yes, I8 no) {
  return (I8)EDGEVISION_PICK(vbslq_s8((U8)mask, yes, no),
                             _mm_blendv_epi8((__m128i)no, (__m128i)yes, (__m128i)mask));
}
inline bool any(I16 mask) {
  return EDGEVISION_PICK(vmaxvq_u16((U16)mask), _mm_movemask_epi8((__m128i)mask)) != 0;
}

// BT.601 luma in 128ths, as a camera's Y plane has it.
constexpr int kBlueShare = 15, kGreenShare = 75, kRedShare = 38;

// The luma of the 16 BGR pixels at `bgr`.
inline U8 luma(const uint8_t* bgr) {
#if defined(__aarch64__)
  const uint8x16x3_t pixels = vld3q_u8(bgr);
  const auto half = [](uint8x8_t blue, uint8x8_t green, uint8x8_t red) {
    const uint16x8_t sum = vmull_u8(blue, vdup_n_u8(kBlueShare));
    return vrshrn_n_u16(
        vmlal_u8(vmlal_u8(sum, green, vdup_n_u8(kGreenShare)), red, vdup_n_u8(kRedShare)), 7);
  };
  const auto& [blue, green, red] = pixels.val;
  return vcombine_u8(half(vget_low_u8(blue), vget_low_u8(green), vget_low_u8(red)),
                     half(vget_high_u8(blue), vget_high_u8(green), vget_high_u8(red)));
#else
  const I8 spread = {0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11};
  const __m128i shares = _mm_set1_epi32(kBlueShare | kGreenShare << 8 | kRedShare << 16);
  const auto four = [&](int at, I8 order) {
    const auto pairs = (I16)_mm_maddubs_epi16((__m128i)look_up(load<I8>(bgr + at), order), shares);
    return pair_products(pairs, I16{} + 1);
  };
  const I16 low = narrow(four(0, spread), four(12, spread));
  const I16 high = narrow(four(24, spread), four(32, spread + 4));
  return narrow((low + 64) >> 7, (high + 64) >> 7);
#endif
}

// Swaps rows and columns of 16 by 16 bytes, in two passes over four vectors at a time, which is as
// many as fit SSE's registers with their copies.
template <typename RowAt> [[gnu::always_inline]] inline void transpose(RowAt row_at, U8* columns) {
  const auto zip = [](U8 a, U8 b) -> std::array<U8, 2> {
    return {(U8)EDGEVISION_PICK(vzip1q_u8(a, b), _mm_unpacklo_epi8((__m128i)a, (__m128i)b)),
            (U8)EDGEVISION_PICK(vzip2q_u8(a, b), _mm_unpackhi_epi8((__m128i)a, (__m128i)b))};
  };
  const auto pass = [&](auto from, U8* to) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i, to += 4) {
      const auto even = zip(from(i), from(i + 8)), odd = zip(from(i + 4), from(i + 12));
      const auto low = zip(even[0], odd[0]), high = zip(even[1], odd[1]);
      to[0] = low[0], to[1] = low[1], to[2] = high[0], to[3] = high[1];
    }
  };
  std::array<U8, kLanes> halfway;
  pass(row_at, halfway.data());
  pass([&](int i) { return halfway[i]; }, columns);
}

inline void transpose(std::array<U8, kLanes>& rows) {
  transpose([&](int i) { return rows[i]; }, rows.data());
}

} // namespace edgevision
