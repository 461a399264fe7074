#include "channels.h"

#include <algorithm>

#include "simd.h"

namespace edgevision {
namespace {

constexpr int kMagnitude = 8, kGrey = 9, kLogGrey = 10, kSummed = 10;
constexpr int kWords = 8; // 16-bit lanes

// Sums are kept in eighths, so that rounding in the blur does not matter.
constexpr int kFraction = 3;
// Added to the local contrast before dividing by it, so that a blank wall's noise stays small.
constexpr float kContrastFloor = 24 << kFraction;
constexpr float kUnitContrast = 56; // the byte for a gradient as strong as those around it

template <typename Value> void grow(std::vector<Value>& buffer, int size) {
  buffer.resize(std::max(buffer.size(), size_t(size)));
}

// Bends 0..255 into 0..112, so that a faint edge counts beside a strong one.
U8 compress(U8 value) {
  const U8 half = mean(value, U8{} + 32);
  return least(least(value, half), mean(half, U8{} + 80));
}

// Four straight pieces that follow a logarithm, from a cell's sum to 0..127.
I16 log_grey(I16 sum) {
  const I16 grey = sum >> (kFraction + 1); // 0..510
  return least(least(grey, (grey >> 1) + 16), least((grey >> 2) + 40, (grey >> 4) + 88));
}

void average_with(const uint8_t* from, int distance, int size, uint8_t* to) {
  for (int i = 0; i < size; i += kLanes) {
    store(to + i, mean(load<U8>(from + i), load<U8>(from + i + distance)));
  }
}

} // namespace

int Channels::slack(const Grid& grid, const std::vector<Rectangle>& rectangles) {
  int tallest = 1;
  for (const Rectangle& rectangle : rectangles) tallest = std::max(tallest, rectangle[1]);
  return (tallest / 2 + 1) * grid.row();
}

void Channels::sum_cells(const Crop& crop, const Grid& grid) {
  const int width = grid.width;
  for (int y = 0; y < grid.height; ++y) {
    const std::array<const uint8_t*, 4> rows = {crop.row(std::max(2 * y - 1, 0)), crop.row(2 * y),
                                                crop.row(2 * y + 1),
                                                crop.row(std::min(2 * y + 2, crop.height - 1))};
    int16_t* out = &sums[size_t(y) * kSummed * width];
    for (int x = 0; x < width; x += kWords) {
      std::array<I16, kSummed> cell{};
#pragma GCC unroll 2
      for (int r = 1; r <= 2; ++r) {
        const U8 left = load<U8>(rows[r] + 2 * x - 1), right = load<U8>(rows[r] + 2 * x + 1);
        const U8 above = load<U8>(rows[r - 1] + 2 * x), below = load<U8>(rows[r + 1] + 2 * x);
        const U8 east = excess(right, left), west = excess(left, right);
        const U8 south = excess(below, above), north = excess(above, below);
        // A gradient is exactly the sum of a part along an axis and a part along a diagonal.
        const std::array<U8, 8> parts = {excess(east, south | north), least(east, south),
                                         excess(south, east | west),  least(west, south),
                                         excess(west, south | north), least(west, north),
                                         excess(north, east | west),  least(east, north)};
#pragma GCC unroll 8
        for (int i = 0; i < 8; ++i) cell[i] += pair_sums(parts[i]);
        cell[kGrey] += pair_sums(load<U8>(rows[r] + 2 * x));
      }
#pragma GCC unroll 8
      for (int i = 0; i < 8; ++i) {
        // 3:2 stands in for the root of 2.
        cell[i] = i % 2 == 0 ? cell[i] * (2 << kFraction) : cell[i] * (3 << kFraction);
        cell[kMagnitude] += cell[i];
      }
      cell[kGrey] <<= kFraction;
#pragma GCC unroll 10
      for (int i = 0; i < kSummed; ++i) store(out + i * width + x, cell[i]);
    }
  }
}

// The mean over 7x7 cells, with weights that fall off from the middle.
void Channels::blur(const Grid& grid, int channel, std::vector<int16_t>& blurred) {
  const int width = grid.width, padded = width + 2 * kWords;
  const auto triangle = [](const auto& at) {
    const I16 inner = mean(at(0), mean(at(-1), at(1)));
    return mean(inner, mean(mean(at(-2), at(2)), mean(mean(at(-1), at(1)), mean(at(-3), at(3)))));
  };
  for (int y = 0; y < grid.height; ++y) {
    std::array<const int16_t*, 7> rows;
    for (int i = 0; i < 7; ++i) {
      rows[i] =
          &sums[size_t(std::clamp(y + i - 3, 0, grid.height - 1) * kSummed + channel) * width];
    }
    int16_t* middle = &line[size_t(y) * padded + kWords];
    I16 last{};
    for (int x = 0; x < width; x += kWords) {
      last = triangle([&](int i) { return load<I16>(rows[i + 3] + x); });
      store(middle + x, last);
      if (x == 0) store(middle - kWords, I16{} + last[0]);
    }
    store(middle + width, I16{} + last[kWords - 1]);
  }
  for (int y = 0; y < grid.height; ++y) {
    const int16_t* middle = &line[size_t(y) * padded + kWords];
    int16_t* out = &blurred[size_t(y) * width];
    for (int x = 0; x < width; x += kWords) {
      store(out + x, triangle([&](int i) { return load<I16>(middle + x + i); }));
    }
  }
}

void Channels::normalise(const Grid& grid, uint8_t* cells) {
  const int width = grid.width;
  const auto gain_of = [](I32 local) {
    const F32 divisor = __builtin_convertvector(local, F32) + kContrastFloor;
    return __builtin_convertvector(kUnitContrast * 32768 / divisor, I32);
  };
  for (int y = 0; y < grid.height; ++y) {
    const int16_t* in = &sums[size_t(y) * kSummed * width];
    const int16_t* local = &contrast[size_t(y) * width];
    const int16_t* level = &brightness[size_t(y) * width];
    uint8_t* out = cells + size_t(y) * grid.row();
    for (int x = 0; x < width; x += kWords) {
      const I16 around = load<I16>(local + x);
      const I16 gain = narrow(gain_of(widen_low(around)), gain_of(widen_high(around)));
      const auto sum = [&](int channel) { return load<I16>(in + channel * width + x); };
      const auto put = [&](int channel, U8 two) {
        std::memcpy(out + channel * width + x, &two, kWords);
        std::memcpy(out + (channel + 1) * width + x, (const uint8_t*)&two + kWords, kWords);
      };
#pragma GCC unroll 4
      for (int i = 0; i < 8; i += 2) {
        put(i, compress(narrow(scaled(sum(i), gain), scaled(sum(i + 1), gain))));
      }
      const U8 magnitude = compress(narrow(scaled(sum(kMagnitude), gain), I16{}));
      std::memcpy(out + kMagnitude * width + x, &magnitude, kWords);
      const I16 detail = scaled(sum(kGrey) - load<I16>(level + x), gain) + 64;
      static_assert(kLogGrey == kGrey + 1);
      put(kGrey, least(narrow(detail, log_grey(sum(kGrey))), U8{} + 127));
    }
  }
}

void Channels::compute(const Crop& crop, const Filters& filters,
                       const std::vector<Rectangle>& rectangles, uint8_t* features) {
  const Grid grid = {crop.width / kCell, crop.height / kCell, kChannels + filters.channels()};
  grow(sums, grid.width * grid.height * kSummed);
  grow(contrast, grid.width * grid.height);
  grow(brightness, grid.width * grid.height);
  grow(line, (grid.width + 2 * kWords) * grid.height);
  sum_cells(crop, grid);
  blur(grid, kMagnitude, contrast);
  blur(grid, kGrey, brightness);
  normalise(grid, features);
  if (filters.channels() != 0) filters.apply(crop, grid, grey, features);

  // Each rectangle is made by doubling the last earlier one that fits inside it. The first is made
  // in place from single cells, so it has to fit inside all the others.
  for (size_t i = 0; i < rectangles.size(); ++i) {
    const auto [width, height] = rectangles[i];
    uint8_t* to = features + i * grid.plane();
    const uint8_t* from = features;
    Rectangle made = {1, 1};
    for (size_t j = 0; j < i; ++j) {
      if (rectangles[j][0] > width || rectangles[j][1] > height) continue;
      from = features + j * grid.plane();
      made = rectangles[j];
    }
    for (; made[0] < width; made[0] *= 2, from = to) average_with(from, made[0], grid.plane(), to);
    for (; made[1] < height; made[1] *= 2, from = to) {
      average_with(from, made[1] * grid.row(), grid.plane(), to);
    }
  }
}

} // namespace edgevision
