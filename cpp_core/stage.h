// One step of the chain: a crop around the head, patches of it through a forest, and a vote.
//
// A stage is plain data from the model file, checked once when it is made.
#pragma once

#include <array>
#include <vector>

#include "channels.h"
#include "forest.h"
#include "head.h"

namespace edgevision {

// How the patches' answers become fields of the head; voting.cpp has the details.
enum class Vote { kMean, kClass, kMode, kContour, kEither };

struct Range {
  int field;
  float low, high; // in the crop's coordinates
};

// A forest under a parent's class. A head goes to the first branch whose ranges all hold, and
// passes the stage unchanged if there is none.
struct Branch {
  std::vector<Range> under;
  Forest forest;
  std::vector<Probe> probes; // for 16 crops laid across the lanes
};

using Cell = std::array<int, 2>; // x, y

// A feature of a patch, taken apart so that it can be found in a grid of any size.
struct FeaturePlace {
  FeaturePlace(int feature, const Grid& patch)
      : row(uint16_t(feature % patch.plane() / patch.width)),
        rectangle(uint8_t(feature / patch.plane())), x(uint8_t(feature % patch.width)) {}
  // From the patch's corner.
  [[nodiscard]] uint32_t offset(const Grid& in) const {
    return rectangle * in.plane() + row * in.width + x;
  }
  uint16_t row; // narrow, since the scan reads them all for each tile
  uint8_t rectangle, x;
};

struct Stage {
  Framing framing;
  int size = 32;             // the crop's side in pixels, a multiple of 16
  int patch = 16;            // a patch's side in cells
  std::vector<Cell> patches; // their top left corners
  std::vector<Rectangle> rectangles;
  Filters filters;
  Vote vote = Vote::kMean;
  std::vector<int> fields;       // those that the stage estimates
  std::vector<float> keep, gain; // field = keep * its earlier value + gain * the vote
  std::vector<float> settings;   // of the vote
  int neighbours = 1;            // patches that are averaged into each vote, itself included
  std::vector<Branch> branches;
  std::vector<int16_t> floors; // for a stage that scans: see walk_rejecting

  // Made by `prepare`.
  std::vector<int> nearest;                       // [patch][neighbour]
  std::vector<std::array<FeaturePlace, 2>> parts; // for a stage that scans: each test's features

  // Throws unless the stage is safe to run, and fills in what is derived.
  void prepare();

  [[nodiscard]] int channels() const { return kChannels + filters.channels(); }
  [[nodiscard]] Grid grid() const { return {size / kCell, size / kCell, channels()}; }
  [[nodiscard]] Grid patch_grid() const { return {patch, patch, channels()}; }
  [[nodiscard]] int crop_features() const { return int(rectangles.size()) * grid().plane(); }
  [[nodiscard]] int patch_features() const { return int(rectangles.size()) * patch_grid().plane(); }
  // A patch's centre in the crop's coordinates.
  [[nodiscard]] std::array<float, 2> centre(int patch_index) const;
  [[nodiscard]] int branch_for(const Head& head, const View& view) const; // or -1
  [[nodiscard]] Placement place(const View& view) const;
};

} // namespace edgevision
