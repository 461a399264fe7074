// From a grey crop to the bytes that trees compare.
//
// The papers' test is the difference of two rectangles' means on a channel. Here each channel is
// averaged beforehand, over 2x2 pixel cells and then over each rectangle shape that a stage uses,
// so that a mean is one byte. Bytes stay below 128, so a difference fits a signed byte.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "filters.h"
#include "picture.h"
#include "simd.h"

namespace edgevision {

constexpr int kCell = 2; // pixels

// Eight signed gradient orientations (HOG), the gradient's magnitude, and grey less its local mean,
// all divided by the local contrast; and the logarithm of grey, whose differences are ratios.
constexpr int kChannels = 11;

using Rectangle = std::array<int, 2>; // width and height in cells; each a power of two

// The features of a crop are bytes at [rectangle][y][channel][x], where (x, y) is the rectangle's
// top left cell. Those of a rectangle that overhangs the crop mean nothing.
struct Grid {
  int width, height; // cells
  int channels;      // kChannels, then those of the stage's filters
  [[nodiscard]] int row() const { return channels * width; }
  [[nodiscard]] int plane() const { return row() * height; }
};

class Channels {
public:
  // Features after the last that may be read and written.
  static int slack(const Grid& grid, const std::vector<Rectangle>& rectangles);
  // The features of a stage's first rectangle.
  void compute(const Crop& crop, const Filters& filters, const Rectangle& rectangle,
               uint8_t* features);
  // Those of the others, from them. Each feature is `lanes` bytes, one for each of as many crops.
  static void add_rectangles(const Grid& grid, const std::vector<Rectangle>& rectangles, int lanes,
                             uint8_t* features);

private:
  std::vector<I16> sums; // of the last few rows of cells
  std::vector<float> grey;
};

} // namespace edgevision
