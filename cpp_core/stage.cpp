#include "stage.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "require.h"
#include "voting.h"

namespace edgevision {
namespace {

constexpr int kLargestCrop = 128, kMostPatches = 1024, kMostRectangles = 16;

bool is_field(int field) { return field >= 0 && field < kFields; }

void check_crop(const Stage& stage) {
  const Framing& framing = stage.framing;
  require(framing.anchor >= 0 && framing.anchor < kYaw && framing.anchor % 2 == 0,
          "a crop's anchor is not a point");
  require(framing.unit == kHeadSize || framing.unit == kFaceSize, "a crop's unit is not a size");
  require(framing.span > 0.1 && framing.span < 10, "a crop's span is out of range");
  require(stage.size >= 16 && stage.size <= kLargestCrop && stage.size % 16 == 0,
          "a crop's size is not a multiple of 16 up to 128");
  require(stage.patch > 0 && stage.patch <= stage.size / kCell, "a patch is larger than its crop");
  require(!stage.patches.empty() && stage.patches.size() <= kMostPatches,
          "a stage has no patches, or too many");
  for (const Cell& corner : stage.patches) {
    for (const int at : corner) {
      require(at >= 0 && at <= stage.size / kCell - stage.patch, "a patch lies outside its crop");
    }
  }
  require(!stage.rectangles.empty() && stage.rectangles.size() <= kMostRectangles,
          "a stage has no rectangles, or too many");
  for (auto shape = stage.rectangles.begin(); shape != stage.rectangles.end(); ++shape) {
    for (int axis = 0; axis < 2; ++axis) {
      const int side = (*shape)[axis];
      require(side > 0 && side <= stage.patch && (side & (side - 1)) == 0,
              "a rectangle's side is not a power of two that fits the patch");
      require(side >= stage.rectangles[0][axis], "the first rectangle does not fit in the others");
    }
    require(std::find(stage.rectangles.begin(), shape, *shape) == shape, "a rectangle is repeated");
  }
}

void check_fields(const Stage& stage) {
  const std::vector<int>& fields = stage.fields;
  require(!fields.empty() && fields.size() < kMostOutputs, "a stage has no fields, or too many");
  require(stage.keep.size() == fields.size() && stage.gain.size() == fields.size(),
          "a stage needs a keep and a gain for each field");
  for (const int field : fields) require(is_field(field), "a stage estimates an unknown field");
  for (size_t i = 0; i < fields.size(); ++i) {
    require(std::isfinite(stage.keep[i] + stage.gain[i]), "a keep or a gain is not a number");
  }
  require(stage.neighbours > 0 && size_t(stage.neighbours) <= stage.patches.size(),
          "a stage has more neighbours than patches");
}

void check_floors(const Stage& stage) {
  require(stage.branches.size() == 1, "a stage that scans has one forest");
  const Forest& forest = stage.branches[0].forest;
  require(forest.depth != 0 && forest.outputs == 1 &&
              stage.floors.size() * kTreesPerFloor == size_t(forest.trees),
          "a stage that scans has oblivious trees of one output, and a floor for every four");
  int reach = 0;
  for (auto tree = forest.leaves.begin(); tree != forest.leaves.end(); tree += 1 << forest.depth) {
    const auto [low, high] = std::minmax_element(tree, tree + (1 << forest.depth));
    reach += std::max(-*low, +*high);
  }
  require(reach <= INT16_MAX, "the leaves of a stage that scans overflow 16 bits");
}

std::vector<int> nearest_patches(const std::vector<Cell>& patches, int count) {
  std::vector<int> nearest, order(patches.size());
  for (const Cell& from : patches) {
    const auto distance = [&](int i) {
      const int dx = patches[i][0] - from[0], dy = patches[i][1] - from[1];
      return dx * dx + dy * dy;
    };
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](int a, int b) { return distance(a) < distance(b); });
    nearest.insert(nearest.end(), order.begin(), order.begin() + count);
  }
  return nearest;
}

} // namespace

void Stage::prepare() {
  check_crop(*this);
  filters.check();
  check_fields(*this);
  const int outputs = outputs_for_vote(*this);
  for (Branch& branch : branches) {
    for (const Range& range : branch.under) {
      require(is_field(range.field), "a branch depends on an unknown field");
    }
    branch.forest.check(patch_features());
    require(branch.forest.outputs == outputs, "a forest's outputs do not suit its stage");
    branch.probes.reserve(branch.forest.tests.size());
    for (const Test& test : branch.forest.tests) {
      const FeaturePlace a(test.a, patch_grid()), b(test.b, patch_grid());
      branch.probes.push_back({kLanes * a.offset(grid()), kLanes * b.offset(grid()),
                               uint8_t(test.threshold) * 0x01010101U});
      if (!floors.empty()) parts.push_back({a, b});
    }
    branch.forest.tests = std::vector<Test>(); // the walkers read only the probes
  }
  if (!floors.empty()) check_floors(*this);
  nearest = nearest_patches(patches, neighbours);
}

std::array<float, 2> Stage::centre(int patch_index) const {
  const auto along = [&](int corner) {
    return (float(2 * corner + patch) / float(size) - 0.5F) * framing.span;
  };
  return {along(patches[patch_index][0]), along(patches[patch_index][1])};
}

int Stage::branch_for(const Head& head, const View& view) const {
  if (!view.usable()) return -1;
  Head local;
  uint32_t known = 0; // reading a direction is dear, and every branch asks for the same one
  const auto holds = [&](const Range& range) {
    if ((known >> range.field & 1U) == 0) local[range.field] = view.read(head, range.field);
    known |= 1U << range.field;
    return local[range.field] >= range.low && local[range.field] < range.high;
  };
  for (size_t i = 0; i < branches.size(); ++i) {
    if (std::all_of(branches[i].under.begin(), branches[i].under.end(), holds)) return int(i);
  }
  return -1;
}

Placement Stage::place(const View& view) const {
  const double step = view.unit * framing.span / size, cos = step * view.cos, sin = step * view.sin;
  return {view.x, view.y, view.flip * cos, view.flip * sin, -sin, cos};
}

} // namespace edgevision
