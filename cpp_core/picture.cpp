#include "picture.h"

#include <algorithm>
#include <cmath>

#include "simd.h"

namespace edgevision {
namespace {

constexpr int kBlockWidth = 16, kBlockHeight = 8;
constexpr double kWidestStep = 1.6; // level pixels per crop pixel; beyond it, bilinear aliases

int blocks(int pixels, int block) { return (pixels + block - 1) / block; }

int32_t fixed(double pixels) { return int32_t(std::lround(pixels * 65536)); }

// Eight pixels, each from the four around offset `at[i]`, with fractions in 32768ths.
I16 interpolate(const uint8_t* grey, int stride, const int32_t* at, I16 across, I16 down) {
  U16 upper{}, lower{};
#pragma GCC unroll 8
  for (int i = 0; i < 8; ++i) {
    const uint8_t* corner = grey + uint32_t(at[i]);
    upper[i] = load<uint16_t>(corner);
    lower[i] = load<uint16_t>(corner + stride);
  }
  const auto along = [&](U16 pairs) {
    const I16 left = (I16)(pairs & 255), right = (I16)(pairs >> 8);
    return (left << 7) + (right - left) * (across >> 8);
  };
  const I16 top = along(upper);
  return (top + scaled(along(lower) - top, down) + 64) >> 7;
}

} // namespace

void Crop::resize(int new_width, int new_height) {
  width = new_width;
  height = new_height;
  bytes.resize(std::max(bytes.size(), kMargin + size_t(height) * (width + kMargin)));
}

void Picture::show(const Image& next) {
  if (next.width != image.width || next.height != image.height) {
    levels.clear();
    for (int width = next.width, height = next.height; width > 0 && height > 0;
         width /= 2, height /= 2) {
      Level& level = levels.emplace_back();
      level.width = width;
      level.height = height;
      level.blocks_across = blocks(width, kBlockWidth);
      level.stride = (level.blocks_across + 1) * kBlockWidth; // halving reads a block past the end
      level.grey.resize(size_t(level.stride) * (height + 1));
      level.made.resize(size_t(level.blocks_across) * blocks(height, kBlockHeight));
    }
  }
  image = next;
  for (Level& level : levels) std::fill(level.made.begin(), level.made.end(), 0);
}

void Picture::make(int level, int left, int top, int right, int bottom) {
  Level& to = levels[level];
  const int last = std::min(right, to.width - 1) / kBlockWidth;
  for (int y = top / kBlockHeight; y <= std::min(bottom, to.height - 1) / kBlockHeight; ++y) {
    uint8_t* made = &to.made[size_t(y) * to.blocks_across];
    for (int x = left / kBlockWidth; x <= last; ++x) {
      if (made[x] != 0) continue;
      const int first = x;
      for (; x <= last && made[x] == 0; ++x) made[x] = 1;
      const int x0 = first * kBlockWidth, x1 = std::min(x * kBlockWidth, to.width) - 1;
      const int y0 = y * kBlockHeight, y1 = std::min(y0 + kBlockHeight, to.height) - 1;
      if (level == 0) {
        convert(x0, y0, x1, y1);
      } else {
        halve(level, x0, y0, x1, y1);
      }
    }
  }
}

void Picture::convert(int left, int top, int right, int bottom) {
  Level& to = levels[0];
  for (int y = top; y <= bottom; ++y) {
    const uint8_t* from = image.pixels + y * image.stride;
    uint8_t* grey = &to.grey[size_t(y) * to.stride];
    if (image.channels == 1) {
      std::memcpy(grey + left, from + left, right + 1 - left);
      continue;
    }
    // A fresh frame is in main memory, and rows this short defeat the hardware's prefetcher.
    const uint8_t* ahead = image.pixels + std::min(y + kBlockHeight, image.height - 1) * image.stride;
    int x = left;
    for (; x + kLanes - 1 <= right; x += kLanes) {
      __builtin_prefetch(ahead + 3 * x);
      store(grey + x, luma(from + 3 * x));
    }
    for (; x <= right; ++x) {
      const uint8_t* bgr = from + 3 * x;
      grey[x] = (kBlueShare * bgr[0] + kGreenShare * bgr[1] + kRedShare * bgr[2] + 64) >> 7;
    }
  }
}

void Picture::halve(int level, int left, int top, int right, int bottom) {
  make(level - 1, 2 * left, 2 * top, 2 * right + 1, 2 * bottom + 1);
  const Level& from = levels[level - 1];
  Level& to = levels[level];
  for (int y = top; y <= bottom; ++y) {
    const uint8_t* upper = &from.grey[size_t(2 * y) * from.stride];
    const uint8_t* lower = upper + from.stride;
    uint8_t* grey = &to.grey[size_t(y) * to.stride];
    const auto eight = [&](int x) {
      return (pair_sums(load<U8>(upper + x)) + pair_sums(load<U8>(lower + x)) + 2) >> 2;
    };
    for (int x = left; x <= right; x += kLanes) {
      store(grey + x, narrow(eight(2 * x), eight(2 * x + kLanes)));
    }
  }
}

void Picture::cut(const Placement& where, Crop& crop) {
  const double step = std::sqrt(where.right_x * where.right_x + where.right_y * where.right_y);
  int level = 0;
  while (step > kWidestStep * (1 << level) && level + 1 < int(levels.size())) ++level;
  const Level& from = levels[level];

  // The limits bind only on crops that are far outside the image or far larger than it.
  const double shrink = std::min(1.0 / (1 << level), 2 * kWidestStep / step);
  const double right_x = where.right_x * shrink, right_y = where.right_y * shrink;
  const double down_x = where.down_x * shrink, down_y = where.down_y * shrink;
  const double x = std::clamp(where.x / (1 << level) - 0.5, -4096.0, from.width + 4096.0);
  const double y = std::clamp(where.y / (1 << level) - 0.5, -4096.0, from.height + 4096.0);
  const double half_width = (crop.width - 1) / 2.0, half_height = (crop.height - 1) / 2.0;
  const double reach_x = std::abs(right_x) * half_width + std::abs(down_x) * half_height + 0.1;
  const double reach_y = std::abs(right_y) * half_width + std::abs(down_y) * half_height + 0.1;
  const auto column = [&](double at) { return std::clamp(int(at), 0, from.width - 1); };
  const auto row = [&](double at) { return std::clamp(int(at), 0, from.height - 1); };
  make(level, column(x - reach_x), row(y - reach_y), column(x + reach_x) + 1, row(y + reach_y) + 1);

  const I32 lane = {0, 1, 2, 3}, zero{};
  const I32 last_x = zero + ((from.width - 1) << 16), last_y = zero + ((from.height - 1) << 16);
  const int32_t next_x = 4 * fixed(right_x), next_y = 4 * fixed(right_y);
  const int32_t lower_x = fixed(down_x), lower_y = fixed(down_y);
  I32 row_x = fixed(x - right_x * half_width - down_x * half_height) + lane * fixed(right_x);
  I32 row_y = fixed(y - right_y * half_width - down_y * half_height) + lane * fixed(right_y);
  const uint8_t* grey = from.grey.data();
  const int stride = from.stride, width = crop.width;
  for (int v = 0; v < crop.height; ++v, row_x += lower_x, row_y += lower_y) {
    uint8_t* out = crop.row(v);
    I32 at_x = row_x, at_y = row_y;
    for (int u = 0; u < width; u += kLanes) {
      std::array<int32_t, kLanes> offsets;
      std::array<I32, 4> across, down;
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i, at_x += next_x, at_y += next_y) {
        const I32 inside_x = least(most(at_x, zero), last_x);
        const I32 inside_y = least(most(at_y, zero), last_y);
        store(&offsets[4 * i], (inside_y >> 16) * stride + (inside_x >> 16));
        across[i] = (inside_x >> 1) & 0x7fff;
        down[i] = (inside_y >> 1) & 0x7fff;
      }
      // Loading the offsets from memory is cheaper than extracting them from their vectors.
      asm("" : "+m"(offsets));
      const auto eight = [&](int i) {
        return interpolate(grey, stride, &offsets[4 * i], narrow(across[i], across[i + 1]),
                           narrow(down[i], down[i + 1]));
      };
      store(out + u, narrow(eight(0), eight(2)));
    }
    out[-1] = out[0];
    out[width] = out[width - 1];
  }
}

} // namespace edgevision
