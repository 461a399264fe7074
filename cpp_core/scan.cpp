// The reader's search for heads: one patch slid over a window, 16 adjacent places to a vector.
#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "reader.h"
#include "require.h"

namespace edgevision {
namespace {

constexpr double kScalesPerOctave = 2;
constexpr int kMargin = 2;                        // cells of context for the local contrast
constexpr int kTileAcross = 208, kTileDown = 128; // places; a tile's features fit a Pi's L2 cache
constexpr float kSmallestHead = 8;                // pixels

} // namespace

void suppress(std::vector<Proposal>& proposals, float reach, float ratio) {
  std::sort(proposals.begin(), proposals.end(), [](const Proposal& a, const Proposal& b) {
    return std::tie(b.odds, a.y, a.x, a.size, a.window) <
           std::tie(a.odds, b.y, b.x, b.size, b.window);
  });
  // Those that are kept are chained by band of the picture, so that only near ones are compared.
  constexpr int kBands = 256;
  constexpr float kBandPixels = 16;
  const auto band = [](float y) {
    return y > 0 ? int(std::min(y / kBandPixels, kBands - 1.0F)) : 0;
  };
  std::array<int, kBands> latest;
  latest.fill(-1);
  thread_local std::vector<int> earlier;
  earlier.clear();
  for (const Proposal& next : proposals) {
    const float furthest = std::abs(reach * next.size) * (1 + ratio) / 2 + 1;
    bool overlaps = false;
    for (int y = band(next.y - furthest), last = band(next.y + furthest); y <= last; ++y) {
      for (int i = latest[y]; i >= 0 && !overlaps; i = earlier[i]) {
        const Proposal& kept = proposals[i];
        const float dx = kept.x - next.x, dy = kept.y - next.y;
        const float near = reach * (kept.size + next.size) / 2;
        overlaps = dx * dx + dy * dy < near * near && kept.size < ratio * next.size &&
                   next.size < ratio * kept.size;
      }
    }
    if (overlaps) continue;
    const int place = int(earlier.size());
    earlier.push_back(std::exchange(latest[band(next.y)], place));
    proposals[place] = next;
  }
  proposals.resize(earlier.size());
}

// Tries `across` by `down` places, a cell apart, of which the first is centred on (left, top).
void Reader::scan_tile(const Stage& stage, double left, double top, double step, int across,
                       int down) {
  const int extra = stage.patch - 1 + 2 * kMargin;
  const Grid grid = {(across + extra + 7) / 8 * 8, down + extra, stage.channels()};
  const double lead = kMargin + stage.patch / 2.0, pitch = kCell * step;
  crop.resize(grid.width * kCell, grid.height * kCell);
  picture.cut({left + (grid.width / 2.0 - lead) * pitch, top + (grid.height / 2.0 - lead) * pitch,
               step, 0, 0, step},
              crop);
  planar.resize(std::max(planar.size(), stage.rectangles.size() * grid.plane() +
                                            Channels::slack(grid, stage.rectangles)));
  channels.compute(crop, stage.filters, stage.rectangles[0], planar.data());
  Channels::add_rectangles(grid, stage.rectangles, 1, planar.data());

  const Forest& forest = stage.branches[0].forest;
  probes.resize(stage.parts.size());
  for (size_t i = 0; i < probes.size(); ++i) {
    probes[i] = {stage.parts[i][0].offset(grid), stage.parts[i][1].offset(grid),
                 stage.branches[0].probes[i].threshold};
  }
  const auto size = float(step * stage.size / stage.framing.span);
  std::array<int16_t, kLanes> sums;
  for (int y = 0; y < down; ++y) {
    const uint8_t* row = &planar[size_t(y + kMargin) * grid.row() + kMargin];
    for (int x = 0; x < across; x += kLanes) {
      const int lanes = std::min(kLanes, across - x);
      if (!walk_rejecting(forest, probes.data(), floors.data(), row + x, lanes, sums)) continue;
      for (int lane = 0; lane < lanes; ++lane) {
        if (sums[lane] == kRejected) continue;
        hits.push_back({float(left + (x + lane) * pitch), float(top + y * pitch), size,
                        forest.bias[0] + forest.step[0] * float(sums[lane]), 0});
      }
    }
  }
}

void Reader::scan(const Stage& stage, const Window& window, float haste, int index,
                  std::vector<Proposal>& found) {
  require(!stage.floors.empty(), "this stage cannot scan");
  require(std::isfinite(window.left + window.top + window.right + window.bottom + window.smallest +
                        window.largest),
          "a window is not finite");
  require(haste >= 0 && std::isfinite(haste), "haste is negative or not finite");
  turn_to(0);
  const double left = std::max(window.left, 0.0F), top = std::max(window.top, 0.0F);
  const double right = std::min<double>(window.right, stack.width);
  const double bottom = std::min<double>(window.bottom, stack.height);
  const double smallest = std::max(window.smallest, kSmallestHead);
  const double largest = std::min<double>(window.largest, 2 * kLargestSide);
  if (left > right || top > bottom || largest < smallest / 2) return;

  hits.clear();
  const int scales = 1 + int(std::floor(kScalesPerOctave * std::log2(largest / smallest) + 0.5));
  for (int scale = 0; scale < scales; ++scale) {
    const double size = smallest * std::exp2(scale / kScalesPerOctave);
    const double step = size * stage.framing.span / stage.size, pitch = kCell * step;
    const int across = 1 + int((right - left) / pitch), down = 1 + int((bottom - top) / pitch);
    const double rise = haste / (size * size * std::max(stage.branches[0].forest.step[0], 1e-9F));
    floors.clear();
    for (const int16_t floor : stage.floors) {
      floors.push_back(int16_t(std::min<double>(floor + std::floor(rise), INT16_MAX)));
    }
    for (int y = 0; y < down; y += kTileDown) {
      for (int x = 0; x < across; x += kTileAcross) {
        scan_tile(stage, left + x * pitch, top + y * pitch, step, std::min(kTileAcross, across - x),
                  std::min(kTileDown, down - y));
      }
    }
  }
  suppress(hits, 0.3F, 1.5F);
  for (Proposal& hit : hits) hit.window = float(index);
  found.insert(found.end(), hits.begin(), hits.end());
}

} // namespace edgevision
