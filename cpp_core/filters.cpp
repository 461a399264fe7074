#include "filters.h"

#include <algorithm>
#include <cmath>

#include "channels.h"
#include "require.h"
#include "simd.h"

namespace edgevision {
namespace {

constexpr int kMostKernels = 32, kMostBins = 16;
constexpr int kReach = 4; // cells, of the widest kernel
constexpr int kRun = 8;   // cells; a grid's width is a multiple of it

int side_of(const std::vector<float>& kernel) { return int(std::lround(std::sqrt(kernel.size()))); }

// One row of a channel. `grey` is the row's first cell, in rows that are `spacing` apart.
void respond(const std::vector<float>& kernel, const float* grey, int spacing, int width,
             uint8_t* out) {
  const int reach = side_of(kernel) / 2;
  for (int x = 0; x < width; x += kRun) {
    F32 low{}, high{};
    const float* weight = kernel.data();
    for (int dy = -reach; dy <= reach; ++dy) {
      for (int dx = -reach; dx <= reach; ++dx, ++weight) {
        low += *weight * load<F32>(grey + dy * spacing + x + dx);
        high += *weight * load<F32>(grey + dy * spacing + x + dx + kRun / 2);
      }
    }
    const auto size = [](F32 sum) {
      const I32 whole = __builtin_convertvector(sum, I32);
      return whole < 0 ? -whole : whole;
    };
    const U8 bytes = least(narrow(narrow(size(low), size(high)), I16{}), U8{} + 127);
    std::memcpy(out + x, &bytes, kRun);
  }
}

} // namespace

void Filters::check() const {
  require(kernels.size() <= kMostKernels && bins >= 0 && bins <= kMostBins,
          "a stage has too many kernels or bins");
  for (const std::vector<float>& kernel : kernels) {
    const int side = side_of(kernel);
    require(side % 2 == 1 && side / 2 <= kReach && size_t(side) * side == kernel.size(),
            "a kernel is not a square with an odd side up to 9");
    for (const float weight : kernel) {
      require(std::abs(weight) <= 1000, "a kernel's weight is out of range");
    }
  }
}

void Filters::apply(const Crop& crop, const Grid& grid, std::vector<float>& scratch,
                    uint8_t* cells) const {
  const int spacing = grid.width + 2 * kReach, rows = grid.height + 2 * kReach;
  scratch.resize(std::max(scratch.size(), size_t(spacing) * rows));
  for (int y = 0; y < rows; ++y) { // with the edge repeated
    const int from = kCell * std::clamp(y - kReach, 0, grid.height - 1);
    const uint8_t *upper = crop.row(from), *lower = crop.row(from + 1);
    for (int x = 0; x < spacing; ++x) {
      const int at = kCell * std::clamp(x - kReach, 0, grid.width - 1);
      scratch[y * spacing + x] = float(upper[at] + upper[at + 1] + lower[at] + lower[at + 1]) / 4;
    }
  }
  for (int y = 0; y < grid.height; ++y) {
    const float* grey = &scratch[size_t(y + kReach) * spacing + kReach];
    uint8_t* out = cells + size_t(y + 1) * grid.row() - size_t(channels()) * grid.width;
    for (const std::vector<float>& kernel : kernels) {
      respond(kernel, grey, spacing, grid.width, out);
      out += grid.width;
    }
    std::fill_n(out, bins * grid.width, 0);
    for (int x = 0; x < grid.width && bins > 0; ++x) {
      out[int(grey[x]) * bins / 256 * grid.width + x] = 127;
    }
  }
}

} // namespace edgevision
