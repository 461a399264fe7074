#include "channels.h"

#include <algorithm>
#include <utility>

#include "simd.h"

namespace edgevision {
namespace {

constexpr int kMagnitude = 8, kGrey = 9, kLogGrey = 10, kSummed = 10;
constexpr int kWords = 8;   // 16-bit lanes
constexpr int kBlurred = 7; // cells

using Rows = std::array<const I16*, kBlurred>;

// Sums are kept in eighths, so that rounding in the blur does not matter.
constexpr int kFraction = 3;
// Added to the local contrast before dividing by it, so that a blank wall's noise stays small.
constexpr float kContrastFloor = 24 << kFraction;
constexpr float kUnitContrast = 56; // the byte for a gradient as strong as those around it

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

// The mean over 7 cells, with weights that fall off from the middle.
I16 triangle(const std::array<I16, kBlurred>& at) {
  const I16 near = mean(at[2], at[4]);
  return mean(mean(at[3], near), mean(mean(at[1], at[5]), mean(near, mean(at[0], at[6]))));
}

// Goes along a row of one channel, and gives its mean over 7x7 cells, with the edge repeated.
class Blur {
public:
  Blur(const Rows& rows, int start) : now(column(rows, start)), before(I16{} + now[0]) {}

  [[gnu::always_inline]] I16 next(const Rows& rows, int following, bool last) {
    const I16 after = last ? I16{} + now[kWords - 1] : column(rows, following);
    const I16 blurred =
        triangle({slid<5>(before, now), slid<6>(before, now), slid<7>(before, now), now,
                  slid<1>(now, after), slid<2>(now, after), slid<3>(now, after)});
    before = std::exchange(now, after);
    return blurred;
  }

private:
  [[gnu::always_inline]] static I16 column(const Rows& rows, int at) {
    return triangle({rows[0][at], rows[1][at], rows[2][at], rows[3][at], rows[4][at], rows[5][at],
                     rows[6][at]});
  }
  I16 now, before;
};

// Row y of the cells' sums, as [8 cells][channel].
void sum_cells(const Crop& crop, int y, I16* out) {
  const std::array<const uint8_t*, 4> rows = {crop.row(std::max(2 * y - 1, 0)), crop.row(2 * y),
                                              crop.row(2 * y + 1),
                                              crop.row(std::min(2 * y + 2, crop.height - 1))};
  for (int x = 0, width = crop.width; x < width; x += kLanes, out += kSummed) {
    std::array<I16, kSummed> cell{};
#pragma GCC unroll 2
    for (int r = 1; r <= 2; ++r) {
      const U8 left = load<U8>(rows[r] + x - 1), right = load<U8>(rows[r] + x + 1);
      const U8 above = load<U8>(rows[r - 1] + x), below = load<U8>(rows[r + 1] + x);
      const U8 east = excess(right, left), west = excess(left, right);
      const U8 south = excess(below, above), north = excess(above, below);
      // A gradient is exactly the sum of a part along an axis and a part along a diagonal.
      const std::array<U8, 8> parts = {excess(east, south | north), least(east, south),
                                       excess(south, east | west),  least(west, south),
                                       excess(west, south | north), least(west, north),
                                       excess(north, east | west),  least(east, north)};
#pragma GCC unroll 8
      for (int i = 0; i < 8; ++i) cell[i] += pair_sums(parts[i]);
      cell[kGrey] += pair_sums(load<U8>(rows[r] + x));
    }
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) {
      // 3:2 stands in for the root of 2.
      cell[i] = i % 2 == 0 ? cell[i] * (2 << kFraction) : cell[i] * (3 << kFraction);
      cell[kMagnitude] += cell[i];
    }
    cell[kGrey] <<= kFraction;
#pragma GCC unroll 10
    for (int i = 0; i < kSummed; ++i) out[i] = cell[i];
  }
}

// For each 8 cells of the middle one of `rows`: one over the local contrast, and the local grey.
void look_around(const Rows rows, int width, I16* out) {
  const auto gain_of = [](I32 local) {
    const F32 divisor = __builtin_convertvector(local, F32) + kContrastFloor;
    return __builtin_convertvector(kUnitContrast * 32768 / divisor, I32);
  };
  Blur contrast(rows, kMagnitude), brightness(rows, kGrey);
  for (int x = kWords, next = kSummed; x <= width; x += kWords, next += kSummed) {
    const I16 around = contrast.next(rows, next + kMagnitude, x == width);
    *out++ = narrow(gain_of(widen_low(around)), gain_of(widen_high(around)));
    *out++ = brightness.next(rows, next + kGrey, x == width);
  }
}

void normalise(const I16* sum, const I16* around, ptrdiff_t width, uint8_t* out) {
  for (int x = 0; x < width; x += kWords, sum += kSummed) {
    const I16 gain = *around++, level = *around++;
    const auto put = [&](int channel, U8 two) {
      store_halves(out + channel * width + x, out + (channel + 1) * width + x, two);
    };
#pragma GCC unroll 4
    for (int i = 0; i < 8; i += 2) {
      put(i, compress(narrow(scaled(sum[i], gain), scaled(sum[i + 1], gain))));
    }
    const U8 magnitude = compress(narrow(scaled(sum[kMagnitude], gain), I16{}));
    std::memcpy(out + kMagnitude * width + x, &magnitude, kWords);
    const I16 detail = scaled(sum[kGrey] - level, gain) + 64;
    static_assert(kLogGrey == kGrey + 1);
    put(kGrey, least(narrow(detail, log_grey(sum[kGrey])), U8{} + 127));
  }
}

// Doubles rectangles in width, in height, or in both. A distance of 0 leaves that side as it is.
void average(const uint8_t* from, ptrdiff_t right, ptrdiff_t down, ptrdiff_t size, uint8_t* to) {
#pragma GCC unroll 4
  for (ptrdiff_t i = 0; i < size; i += kLanes) {
    const auto across = [&](const uint8_t* at) { return mean(load<U8>(at), load<U8>(at + right)); };
    store(to + i, mean(across(from + i), across(from + i + down)));
  }
}

// Widths are doubled before heights, which decides the rounding.
void enlarge(const Grid& grid, int lanes, const uint8_t* from, Rectangle made,
             const Rectangle& wanted, uint8_t* to) {
  for (; made != wanted; from = to) {
    const int right = made[0] < wanted[0] ? made[0] : 0;
    const int down = made[0] + right == wanted[0] && made[1] < wanted[1] ? made[1] : 0;
    average(from, ptrdiff_t(lanes) * right, ptrdiff_t(lanes) * down * grid.row(),
            ptrdiff_t(lanes) * grid.plane(), to);
    made = {made[0] + right, made[1] + down};
  }
}

} // namespace

int Channels::slack(const Grid& grid, const std::vector<Rectangle>& rectangles) {
  int tallest = 1;
  for (const Rectangle& rectangle : rectangles) tallest = std::max(tallest, rectangle[1]);
  return (tallest / 2 + 1) * grid.row();
}

// A row at a time, so that the sums stay in the first cache however large the crop.
void Channels::compute(const Crop& crop, const Filters& filters, const Rectangle& rectangle,
                       uint8_t* features) {
  constexpr int kKept = kBlurred + 1, kReach = kBlurred / 2; // rows
  const Grid grid = {crop.width / kCell, crop.height / kCell, kChannels + filters.channels()};
  const size_t spacing = size_t(grid.width / kWords) * kSummed;
  sums.resize(std::max(sums.size(), (kKept + 1) * spacing));
  const auto sums_of = [&](int y) { return &sums[size_t(y) % kKept * spacing]; };
  Rows rows;
  rows.fill(sums_of(0));
  I16* around = &sums[kKept * spacing];
  // A row is normalised a turn after its gains are begun, since a division takes long.
  for (int y = 0; y <= grid.height + kReach; ++y) {
    if (y < grid.height) sum_cells(crop, y, sums_of(y));
    if (const int row = y - kReach - 1; row >= 0) {
      normalise(sums_of(row), around, grid.width, features + size_t(row) * grid.row());
    }
    rows = {rows[1],
            rows[2],
            rows[3],
            rows[4],
            rows[5],
            rows[6],
            sums_of(std::min(y, grid.height - 1))};
    if (y >= kReach && y < grid.height + kReach) look_around(rows, grid.width, around);
  }
  if (filters.channels() != 0) filters.apply(crop, grid, grey, features);
  enlarge(grid, 1, features, {1, 1}, rectangle, features);
}

// Each rectangle is made from the last earlier one that fits inside it.
void Channels::add_rectangles(const Grid& grid, const std::vector<Rectangle>& rectangles, int lanes,
                              uint8_t* features) {
  const size_t plane = size_t(lanes) * grid.plane();
  for (size_t i = 1; i < rectangles.size(); ++i) {
    size_t j = i - 1;
    while (rectangles[j][0] > rectangles[i][0] || rectangles[j][1] > rectangles[i][1]) --j;
    enlarge(grid, lanes, features + j * plane, rectangles[j], rectangles[i], features + i * plane);
  }
}

} // namespace edgevision
