// Channels that a stage may add to the usual ones: the papers' Sobel, Gabor and histogram channels.
//
// Both kinds work on the cells' mean grey. A stage that has none pays nothing.
#pragma once

#include <cstdint>
#include <vector>

#include "picture.h"

namespace edgevision {

struct Grid;

struct Filters {
  // Each is a square of odd side, row by row. Its channel is the size of its response, up to 127.
  std::vector<std::vector<float>> kernels;
  // A channel for each of this many equal ranges of grey, 127 where the cell is in it, so that a
  // rectangle's means are its histogram.
  int bins = 0;

  [[nodiscard]] int channels() const { return int(kernels.size()) + bins; }
  // Throws unless `apply` is safe.
  void check() const;
  // Fills the grid's last channels.
  void apply(const Crop& crop, const Grid& grid, std::vector<float>& scratch, uint8_t* cells) const;
};

} // namespace edgevision
