#include "reader.h"

#include <algorithm>

#include "require.h"

namespace edgevision {
namespace {

int whole_vectors(int bytes) { return (bytes + kLanes - 1) / kLanes * kLanes; }

} // namespace

void Reader::show(const Image& first, int count, ptrdiff_t spacing) {
  stack = first;
  image_count = count;
  image_spacing = spacing;
  shown = -1;
}

void Reader::turn_to(int image) {
  require(image >= 0 && image < image_count, "there is no such image to read");
  if (image == shown) return;
  Image next = stack;
  next.pixels += image * image_spacing;
  picture.show(next);
  shown = image;
}

void Reader::compute_lane(const Stage& stage, const View& view, int lane) {
  // An odd number of cache lines apart, so that the lanes do not evict one another.
  const int slack = Channels::slack(stage.grid(), stage.rectangles);
  lane_spacing = size_t(((stage.grid().plane() + slack) / 64 + 1) | 1) * 64;
  planar.resize(
      std::max({planar.size(), kLanes * lane_spacing, size_t(stage.crop_features() + slack)}));
  crop.resize(stage.size, stage.size);
  picture.cut(stage.place(view), crop);
  channels.compute(crop, stage.filters, stage.rectangles[0], &planar[lane * lane_spacing]);
}

void Reader::interleave(const Stage& stage, int lanes) {
  const Grid grid = stage.grid();
  const int features = stage.crop_features() + Channels::slack(grid, stage.rectangles);
  interleaved.resize(std::max(interleaved.size(), size_t(features)));
  std::array<const uint8_t*, kLanes> from;
  for (int lane = 0; lane < kLanes; ++lane) from[lane] = &planar[(lane % lanes) * lane_spacing];
  U8* to = interleaved.data();
  for (int feature = 0; feature < grid.plane(); feature += kLanes, to += kLanes) {
    transpose([&](int lane) { return load<U8>(from[lane] + feature); }, to);
  }
  Channels::add_rectangles(grid, stage.rectangles, kLanes, (uint8_t*)interleaved.data());
}

// A vector is filled with heads of one branch, and then of others that fit in whole, so that each
// forest is walked as seldom as it can be and few vectors are made.
void Reader::run(const Stage& stage, Head* heads, const int32_t* image_of, int count, bool plain) {
  views.clear();
  queues.resize(std::max(queues.size(), stage.branches.size()));
  for (std::vector<int>& queue : queues) queue.clear();
  for (int i = 0; i < count; ++i) {
    const int branch = stage.branch_for(heads[i], views.emplace_back(heads[i], stage.framing));
    if (branch >= 0) queues[branch].push_back(i);
  }
  while (true) {
    std::array<int, kLanes> members, branch_of;
    int lanes = 0;
    for (int branch = 0; branch < int(stage.branches.size()); ++branch) {
      std::vector<int>& queue = queues[branch];
      const int taken = std::min(kLanes, int(queue.size()));
      if (lanes + taken > kLanes) continue;
      for (const int end = lanes + taken; lanes < end; ++lanes, queue.pop_back()) {
        members[lanes] = queue.back();
        branch_of[lanes] = branch;
        turn_to(image_of != nullptr ? image_of[queue.back()] : 0);
        compute_lane(stage, views[queue.back()], lanes);
      }
    }
    if (lanes == 0) return;
    interleave(stage, lanes);
    for (int first = 0, end = 0; first < lanes; first = end) {
      while (end < lanes && branch_of[end] == branch_of[first]) ++end;
      walk(stage, stage.branches[branch_of[first]], first, end, plain);
    }
    const size_t patches = stage.patches.size();
    for (int lane = 0; lane < lanes; ++lane) {
      count_votes(stage, views[members[lane]], &answers[lane * patches], &answers[kLanes * patches],
                  heads[members[lane]]);
    }
  }
}

// Fills the answers of the lanes from `first` up to `end`.
void Reader::walk(const Stage& stage, const Branch& branch, int first, int end, bool plain) {
  const Forest& forest = branch.forest;
  const size_t patches = stage.patches.size();
  answers.resize(std::max(answers.size(), (kLanes + 1) * patches));
  const bool by_lane = plain || forest.depth == 0;
  LaneSums sums;
  for (size_t patch = 0; patch < patches; ++patch) {
    const auto [x, y] = stage.patches[patch];
    const auto* corner = (const uint8_t*)&interleaved[y * stage.grid().row() + x];
    if (by_lane) {
      walk_plain(forest, branch.probes.data(), corner + first, end - first, sums);
    } else {
      walk_vector(forest, branch.probes.data(), corner, sums);
    }
    for (int lane = first; lane < end; ++lane) {
      for (int i = 0; i < forest.outputs; ++i) {
        const auto sum = float(sums[i][by_lane ? lane - first : lane]);
        answers[lane * patches + patch][i] = forest.bias[i] + forest.step[i] * sum;
      }
    }
  }
}

void Reader::sample(const Stage& stage, const Head* heads, const int32_t* image_of,
                    const int32_t* patch_of, int count, uint8_t* out, ptrdiff_t stride) {
  constexpr int kChunk = 64; // a cache line of every feature's row
  const int features = stage.patch_features(), padded = whole_vectors(features);
  std::vector<uint8_t> chunk(size_t(kChunk) * padded);
  for (int first = 0; first < count; first += kChunk) {
    const int members = std::min(kChunk, count - first);
    for (int i = first; i < first + members; ++i) {
      const View view(heads[i], stage.framing);
      require(view.usable(), "a head has no place or size");
      require(patch_of[i] >= 0 && size_t(patch_of[i]) < stage.patches.size(), "no such patch");
      turn_to(image_of[i]);
      compute_lane(stage, view, 0);
      const auto [x, y] = stage.patches[patch_of[i]];
      const Grid grid = stage.grid();
      Channels::add_rectangles(grid, stage.rectangles, 1, planar.data());
      uint8_t* to = &chunk[size_t(i - first) * padded];
      for (size_t rectangle = 0; rectangle < stage.rectangles.size(); ++rectangle) {
        const uint8_t* from = &planar[rectangle * grid.plane() + size_t(y) * grid.row() + x];
        for (int row = 0; row < stage.patch * grid.channels; ++row, to += stage.patch) {
          std::memcpy(to, from + size_t(row) * grid.width, stage.patch);
        }
      }
    }
    for (int feature = 0; feature < features; feature += kLanes) {
      std::array<std::array<U8, kChunk / kLanes>, kLanes> rows;
      for (int part = 0; part < kChunk / kLanes; ++part) {
        std::array<U8, kLanes> block;
        for (int lane = 0; lane < kLanes; ++lane) {
          block[lane] = load<U8>(&chunk[size_t(part * kLanes + lane) * padded + feature]);
        }
        transpose(block);
        for (int i = 0; i < kLanes; ++i) rows[i][part] = block[i];
      }
      for (int i = 0; i < std::min(kLanes, features - feature); ++i) {
        std::memcpy(out + (feature + i) * stride + first, &rows[i], members);
      }
    }
  }
}

} // namespace edgevision
