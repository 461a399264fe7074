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
  // Bytes after the features that `compute` may read and write.
  static int slack(const Grid& grid, const std::vector<Rectangle>& rectangles);
  void compute(const Crop& crop, const Filters& filters, const std::vector<Rectangle>& rectangles,
               uint8_t* features);

private:
  void sum_cells(const Crop& crop, const Grid& grid);
  void blur(const Grid& grid, int channel, std::vector<int16_t>& blurred);
  void normalise(const Grid& grid, uint8_t* cells);

  std::vector<int16_t> sums, contrast, brightness, line;
  std::vector<float> grey;
};

} // namespace edgevision
