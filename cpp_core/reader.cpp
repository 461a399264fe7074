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
  const int bytes = stage.crop_features() + Channels::slack(stage.grid(), stage.rectangles);
  lane_spacing = size_t((bytes / 64 + 1) | 1) * 64;
  planar.resize(std::max(planar.size(), kLanes * lane_spacing));
  crop.resize(stage.size, stage.size);
  picture.cut(stage.place(view), crop);
  channels.compute(crop, stage.filters, stage.rectangles, &planar[lane * lane_spacing]);
}

void Reader::interleave(int features, int lanes) {
  interleaved.resize(std::max(interleaved.size(), size_t(whole_vectors(features)) * kLanes));
  std::array<const uint8_t*, kLanes> from;
  for (int lane = 0; lane < kLanes; ++lane) from[lane] = &planar[(lane % lanes) * lane_spacing];
  uint8_t* to = interleaved.data();
  for (int feature = 0; feature < features; feature += kLanes) {
    std::array<U8, kLanes> block;
#pragma GCC unroll 16
    for (int lane = 0; lane < kLanes; ++lane) block[lane] = load<U8>(from[lane] + feature);
    transpose(block);
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i, to += kLanes) store(to, block[i]);
  }
}

void Reader::run(const Stage& stage, Head* heads, const int32_t* image_of, int count, bool plain) {
  views.clear();
  branch_of.clear();
  for (int i = 0; i < count; ++i) {
    branch_of.push_back(stage.branch_for(heads[i], views.emplace_back(heads[i], stage.framing)));
  }
  for (size_t branch = 0; branch < stage.branches.size(); ++branch) {
    queue.clear();
    for (int i = 0; i < count; ++i) {
      if (branch_of[i] == int(branch)) queue.push_back(i);
    }
    for (int first = 0; first < int(queue.size()); first += kLanes) {
      run_batch(stage, stage.branches[branch], heads, image_of, &queue[first],
                std::min(kLanes, int(queue.size()) - first), plain);
    }
  }
}

void Reader::run_batch(const Stage& stage, const Branch& branch, Head* heads,
                       const int32_t* image_of, const int* members, int lanes, bool plain) {
  for (int lane = 0; lane < lanes; ++lane) {
    turn_to(image_of != nullptr ? image_of[members[lane]] : 0);
    compute_lane(stage, views[members[lane]], lane);
  }
  interleave(stage.crop_features(), lanes);

  const Forest& forest = branch.forest;
  const size_t patches = stage.patches.size();
  answers.resize(std::max(answers.size(), (kLanes + 1) * patches));
  LaneSums sums;
  for (size_t patch = 0; patch < patches; ++patch) {
    const auto [x, y] = stage.patches[patch];
    const uint8_t* corner = &interleaved[size_t(y * stage.grid().row() + x) * kLanes];
    if (plain || forest.depth == 0) {
      walk_plain(forest, branch.probes.data(), corner, lanes, sums);
    } else {
      walk_vector(forest, branch.probes.data(), corner, sums);
    }
    for (int lane = 0; lane < lanes; ++lane) {
      for (int i = 0; i < forest.outputs; ++i) {
        answers[lane * patches + patch][i] = forest.bias[i] + forest.step[i] * float(sums[i][lane]);
      }
    }
  }
  for (int lane = 0; lane < lanes; ++lane) {
    count_votes(stage, views[members[lane]], &answers[lane * patches], &answers[kLanes * patches],
                heads[members[lane]]);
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
