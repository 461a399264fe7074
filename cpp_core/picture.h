// A frame as a pyramid of grey images, made block by block when a crop first touches it.
//
// Heads cover a few percent of a classroom, so most of a frame is never converted or even read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace edgevision {

constexpr int kLargestSide = 16384; // pixels; keeps 16.16 fixed-point coordinates in range

// Borrowed pixels, grey or BGR.
struct Image {
  const uint8_t* pixels = nullptr;
  int width = 0, height = 0, channels = 1;
  ptrdiff_t stride = 0; // bytes from row to row
};

// A grey crop whose rows can be read one pixel beyond either end.
class Crop {
public:
  void resize(int new_width, int new_height); // the width is a multiple of 16
  uint8_t* row(int y) { return &bytes[kMargin + size_t(y) * spacing()]; }
  [[nodiscard]] const uint8_t* row(int y) const { return &bytes[kMargin + size_t(y) * spacing()]; }
  [[nodiscard]] int spacing() const { return width + kMargin; }
  int width = 0, height = 0;

private:
  static constexpr int kMargin = 16;
  std::vector<uint8_t> bytes;
};

// A crop's centre in the image, and the image step for one of its pixels to the right and down.
struct Placement {
  double x, y, right_x, right_y, down_x, down_y;
};

class Picture {
public:
  void show(const Image& next);
  // Bilinear, from the level nearest in scale. Beyond the image its edge is repeated.
  void cut(const Placement& where, Crop& crop);
  [[nodiscard]] const Image& shown() const { return image; }

private:
  struct Level {
    int width = 0, height = 0, stride = 0, blocks_across = 0;
    std::vector<uint8_t> grey, made;
  };
  void make(int level, int left, int top, int right, int bottom); // bounds are inclusive
  // Calls `visit` with the bounds of each run of blocks to make; it returns whether it made them.
  template <typename Visit>
  void each_missing(int level, int left, int top, int right, int bottom, Visit visit);
  void convert(int left, int top, int right, int bottom);
  void halve(int level, int left, int top, int right, int bottom);

  Image image;
  std::vector<Level> levels;
};

} // namespace edgevision
