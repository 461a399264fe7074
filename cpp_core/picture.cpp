#include "picture.h"

#include <algorithm>
#include <climits>
#include <cmath>

#include "simd.h"

namespace edgevision {
namespace {

constexpr int kBlockWidth = 16, kBlockHeight = 8;
constexpr int kLongRow = 256;       // pixels; the hardware prefetches along longer ones
constexpr int kBand = 48;           // rows of a crop that are cut together, and fit the first cache
constexpr double kWidestStep = 1.6; // level pixels per crop pixel; beyond it, bilinear aliases

int blocks(int pixels, int block) { return (pixels + block - 1) / block; }

void prefetch_rows(const uint8_t* corner, ptrdiff_t stride, int bytes, int rows) {
  for (; rows > 0; --rows, corner += stride) {
    for (int at = 0; at < bytes; at += kCacheLine) prefetch(corner, at);
    prefetch(corner, bytes - 1);
  }
}

int32_t fixed(double pixels) { return int32_t(std::lround(pixels * 65536)); }

// Eight neighbours in a crop's row. They come from at most 16 columns and a few rows of the level,
// so each row is loaded whole and shuffled into place, with no gather.
class Run {
public:
  static constexpr int kPixels = 8;
  static constexpr int kFraction = 11; // bits; 16 whole pixels still fit a signed word

  Run(double right_x, double right_y)
      : lead_x(fixed(std::min(0.0, (kPixels - 1) * right_x))),
        lead_y(fixed(std::min(0.0, (kPixels - 1) * right_y))) {
    int tallest = 0;
    for (int i = 0; i < kPixels; ++i) {
      along_x[i] = int16_t(std::max(0, fixed(i * right_x) - lead_x) >> (16 - kFraction));
      along_y[i] = int16_t(std::max(0, fixed(i * right_y) - lead_y) >> (16 - kFraction));
      tallest = std::max<int>(tallest, along_y[i]);
    }
    rows = 2 + ((tallest + (1 << kFraction) - 1) >> kFraction);
  }

  // `row_at(i)` is row i, from the pixel at the run's least x and y; `x` and `y` are their
  // fractions. `kRows` is `rows`, or 0 for any number.
  template <int kRows, typename RowAt>
  [[gnu::always_inline]] [[nodiscard]] I16 read(RowAt row_at, U16 x, U16 y) const {
    const I16 at_x = along_x + (I16)(x >> (16 - kFraction));
    const I16 at_y = along_y + (I16)(y >> (16 - kFraction));
    const I8 pairs = (I8)((at_x >> kFraction) * 0x0101 + 0x0100);
    const auto pairs_in = [&](int row) { return look_up(row_at(row), pairs); };
    I8 upper = pairs_in(0), lower = pairs_in(1);
    I16 below = at_y >> kFraction;
    for (int row = 2; row < (kRows != 0 ? kRows : rows); ++row, below -= 1) {
      const I8 further = (I8)(below > 0);
      upper = choose(further, lower, upper);
      lower = choose(further, pairs_in(row), lower);
    }
    const I16 across = (at_x >> (kFraction - 7)) & 127,
              down = (I16)((U16)at_y << (16 - kFraction) >> 1);
    const I16 top = blend_pairs((U8)upper, across), bottom = blend_pairs((U8)lower, across);
    return (top + scaled(bottom - top, down) + 64) >> 7;
  }

  const int32_t lead_x, lead_y; // from the first pixel to the least x and y
  int rows;

private:
  I16 along_x{}, along_y{};
};

// Where a crop's first run lies in the level, and the steps to the next run and row; 16.16 fixed
// point.
struct Path {
  int32_t x, y, next_x, next_y, lower_x, lower_y;
};

// Goes down one strip of columns after another. In a crop that is not rolled, a run lies between
// two rows and its columns stay the same all the way down, so the compiler works them out once.
template <int kRows, typename RowsAt>
[[gnu::always_inline]] inline void fill_strips(Crop& crop, int top, const Run run, Path path,
                                               RowsAt rows_at) {
  constexpr bool kRolled = kRows != 2;
  const int width = crop.width, height = std::min(kBand, crop.height - top);
  const int32_t next_y = kRolled ? path.next_y : 0, lower_x = kRolled ? path.lower_x : 0;
  const ptrdiff_t spacing = crop.spacing();
  const auto fraction = [](int32_t at) { return U16{} + uint16_t(at); };
  for (int u = 0; u < width; u += kLanes, path.x += 2 * path.next_x, path.y += 2 * next_y) {
    uint8_t* out = crop.row(top) + u;
    int32_t x = path.x, y = path.y;
    U16 within_x = fraction(x), within_y = fraction(y);
    for (int v = 0; v < height; ++v, out += spacing, x += lower_x, y += path.lower_y) {
      const I16 first = run.read<kRows>(rows_at(x >> 16, y >> 16), within_x, within_y);
      const I16 second =
          run.read<kRows>(rows_at((x + path.next_x) >> 16, (y + next_y) >> 16),
                          within_x + fraction(path.next_x), within_y + fraction(next_y));
      store(out, narrow(first, second));
      within_x += fraction(lower_x);
      within_y += fraction(path.lower_y);
    }
  }
}

template <typename RowsAt>
[[gnu::always_inline]] inline void fill(Crop& crop, const Run& run, Path path, RowsAt rows_at) {
  for (int top = 0; top < crop.height; top += kBand) {
    if (path.next_y == 0 && path.lower_x == 0 && run.rows == 2) {
      fill_strips<2>(crop, top, run, path, rows_at);
    } else if (run.rows == 3) {
      fill_strips<3>(crop, top, run, path, rows_at);
    } else if (run.rows == 4) {
      fill_strips<4>(crop, top, run, path, rows_at);
    } else {
      fill_strips<0>(crop, top, run, path, rows_at);
    }
    path.x += kBand * path.lower_x;
    path.y += kBand * path.lower_y;
  }
  for (int v = 0; v < crop.height; ++v) {
    uint8_t* out = crop.row(v);
    out[-1] = out[0];
    out[crop.width] = out[crop.width - 1];
  }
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

template <typename Visit>
void Picture::each_missing(int level, int left, int top, int right, int bottom, Visit visit) {
  Level& to = levels[level];
  const int last = std::min(right, to.width - 1) / kBlockWidth;
  for (int y = top / kBlockHeight; y <= std::min(bottom, to.height - 1) / kBlockHeight; ++y) {
    uint8_t* made = &to.made[size_t(y) * to.blocks_across];
    for (int x = left / kBlockWidth; x <= last; ++x) {
      if (made[x] != 0) continue;
      const int first = x, y0 = y * kBlockHeight;
      while (x <= last && made[x] == 0) ++x;
      const bool done = visit(first * kBlockWidth, y0, std::min(x * kBlockWidth, to.width) - 1,
                              std::min(y0 + kBlockHeight, to.height) - 1);
      if (done) std::fill(made + first, made + x, 1);
    }
  }
}

// A fresh frame is in main memory, and a head's rows are too short for the hardware to prefetch. So
// all that is missing is asked for first, and then made.
void Picture::make(int level, int left, int top, int right, int bottom) {
  int x0 = INT_MAX, y0 = INT_MAX, x1 = 0, y1 = 0;
  each_missing(level, left, top, right, bottom, [&](int l, int t, int r, int b) {
    x0 = std::min(x0, l), y0 = std::min(y0, t), x1 = std::max(x1, r), y1 = b;
    if (r - l > kLongRow) return false;
    const Level& to = levels[level];
    prefetch_rows(&to.grey[size_t(t) * to.stride + l], to.stride, r + 1 - l, b + 1 - t);
    if (level == 0) {
      prefetch_rows(image.pixels + t * image.stride + ptrdiff_t(l) * image.channels, image.stride,
                    (r + 1 - l) * image.channels, b + 1 - t);
    }
    return false;
  });
  if (x0 == INT_MAX) return;
  if (level > 0) make(level - 1, 2 * x0, 2 * y0, 2 * x1 + 1, 2 * y1 + 1);
  each_missing(level, x0, y0, x1, y1, [&](int l, int t, int r, int b) {
    level == 0 ? convert(l, t, r, b) : halve(level, l, t, r, b);
    return true;
  });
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
    int x = left;
    for (; x + kLanes - 1 <= right; x += kLanes) {
      prefetch(from + 3 * x, image.stride);
      store(grey + x, luma(from + 3 * x));
    }
    for (; x <= right; ++x) {
      const uint8_t* bgr = from + 3 * x;
      grey[x] = (kBlueShare * bgr[0] + kGreenShare * bgr[1] + kRedShare * bgr[2] + 64) >> 7;
    }
  }
}

void Picture::halve(int level, int left, int top, int right, int bottom) {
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
  const double shrink = std::min(1.0 / (1 << level), kWidestStep / step);
  const double right_x = where.right_x * shrink, right_y = where.right_y * shrink;
  const double down_x = where.down_x * shrink, down_y = where.down_y * shrink;
  const double x = std::clamp(where.x / (1 << level) - 0.5, -4096.0, from.width + 4096.0);
  const double y = std::clamp(where.y / (1 << level) - 0.5, -4096.0, from.height + 4096.0);
  const double half_width = (crop.width - 1) / 2.0, half_height = (crop.height - 1) / 2.0;
  const double reach_x = std::abs(right_x) * half_width + std::abs(down_x) * half_height + 0.1;
  const double reach_y = std::abs(right_y) * half_width + std::abs(down_y) * half_height + 0.1;
  const auto column = [&](double at) { return std::clamp(int(at), 0, from.width - 1); };
  const auto row = [&](double at) { return std::clamp(int(at), 0, from.height - 1); };
  const int x0 = column(x - reach_x), x1 = column(x + reach_x) + 1;
  const int y0 = row(y - reach_y), y1 = row(y + reach_y) + 1;
  make(level, x0, y0, x1, y1);
  if (crop.height <= kBand) {
    prefetch_rows(&from.grey[size_t(y0) * from.stride + x0], from.stride, x1 + 1 - x0, y1 + 1 - y0);
  }

  const Run run(right_x, right_y);
  const Path path = {fixed(x - right_x * half_width - down_x * half_height) + run.lead_x,
                     fixed(y - right_y * half_width - down_y * half_height) + run.lead_y,
                     fixed(Run::kPixels * right_x),
                     fixed(Run::kPixels * right_y),
                     fixed(down_x),
                     fixed(down_y)};
  const uint8_t* grey = from.grey.data();
  const ptrdiff_t stride = from.stride;
  const int last_x = from.width - 1, last_y = from.height - 1;
  if (x >= reach_x && y >= reach_y && x + reach_x + kLanes <= last_x &&
      y + reach_y + run.rows <= last_y) {
    fill(crop, run, path, [=](int left, int top) {
      const uint8_t* corner = grey + top * stride + left;
      return [=](int row) { return load<I8>(corner + row * stride); };
    });
    return;
  }
  fill(crop, run, path, [=](int left, int top) { // with the image's edge repeated
    const int first = std::clamp(left, 0, last_x);
    const I8 lane = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const I8 moved = lane + int8_t(std::clamp(left - first, -kLanes, 0));
    const I8 inside = least(most(moved, I8{}), I8{} + int8_t(std::min(last_x - first, kLanes - 1)));
    return [=](int row) {
      return look_up(load<I8>(grey + std::clamp(top + row, 0, last_y) * stride + first), inside);
    };
  });
}

} // namespace edgevision
