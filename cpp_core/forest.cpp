#include "forest.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "require.h"

namespace edgevision {
namespace {

// One oblivious tree on 16 lanes. A look-up takes 4 bits; earlier levels choose between tables.
template <int kDepth> class Path {
public:
  Path(const Probe* probes, const uint8_t* features) {
#pragma GCC unroll 6
    for (int level = 0; level < kDepth; ++level) {
      const Probe& probe = probes[level];
      const I8 difference = (I8)(load<U8>(features + probe.a) - load<U8>(features + probe.b));
      const I8 yes = difference > (I8)(I32{} + int32_t(probe.threshold));
      if (level < kChoices) {
        choices[level] = yes;
      } else {
        index = index + index - yes;
      }
    }
  }

  template <int kLevel = 0> I8 leaf(const int8_t* table) const {
    if constexpr (kLevel == kChoices) {
      return look_up(load<I8>(table), index);
    } else {
      const int8_t* upper = table + (1 << (kDepth - 1 - kLevel));
      return choose(choices[kLevel], leaf<kLevel + 1>(upper), leaf<kLevel + 1>(table));
    }
  }

private:
  static constexpr int kChoices = kDepth - 4;
  std::array<I8, 2> choices{};
  I8 index{};
};

// kOutputs is 0 for "as many as the forest has"; a fixed number keeps the sums in registers.
template <int kDepth, int kOutputs>
void sum_leaves(const Forest& forest, const Probe* probes, const uint8_t* features,
                LaneSums& sums) {
  constexpr int kTreesPerFlush = 256; // 256 bytes cannot overflow 16 bits
  constexpr int kAhead = 4096;        // bytes: the hardware stops prefetching at the end of a page
  const int outputs = kOutputs != 0 ? kOutputs : forest.outputs;
  const int8_t* table = forest.leaves.data();
  for (int output = 0; output < outputs; ++output) sums[output].fill(0);
  for (int first = 0; first < forest.trees; first += kTreesPerFlush) {
    std::array<I16, kOutputs != 0 ? kOutputs : kMostOutputs> low{}, high{};
    for (int left = std::min(kTreesPerFlush, forest.trees - first); left > 0; --left) {
      const Path<kDepth> path(probes, features);
      prefetch(probes, kAhead / 2);
      probes += kDepth;
      for (int output = 0; output < outputs; ++output, table += 1 << kDepth) {
        prefetch(table, kAhead);
        const I8 leaf = path.leaf(table);
        low[output] += widen_low(leaf);
        high[output] += widen_high(leaf);
      }
    }
    for (int output = 0; output < outputs; ++output) {
      const std::array<I32, 4> parts = {widen_low(low[output]), widen_high(low[output]),
                                        widen_low(high[output]), widen_high(high[output])};
      for (int i = 0; i < 4; ++i) {
        store(&sums[output][4 * i], load<I32>(&sums[output][4 * i]) + parts[i]);
      }
    }
  }
}

template <int kDepth>
bool sum_until_rejected(const Forest& forest, const Probe* probes, const int16_t* floors,
                        const uint8_t* features, int lanes, std::array<int16_t, kLanes>& sums) {
  const I16 lane = {0, 1, 2, 3, 4, 5, 6, 7};
  I16 low{}, high{}, low_left = lane < int16_t(lanes), high_left = lane + 8 < int16_t(lanes);
  const int8_t* table = forest.leaves.data();
  for (int tree = 0; tree < forest.trees; tree += kTreesPerFloor, ++floors) {
#pragma GCC unroll 4
    for (int i = 0; i < kTreesPerFloor; ++i, probes += kDepth, table += 1 << kDepth) {
      const I8 leaf = Path<kDepth>(probes, features).leaf(table);
      low += widen_low(leaf);
      high += widen_high(leaf);
    }
    low_left &= low > *floors;
    high_left &= high > *floors;
    if (!any(low_left | high_left)) return false;
  }
  store(sums.data(), low_left ? low : I16{} + kRejected);
  store(sums.data() + 8, high_left ? high : I16{} + kRejected);
  return true;
}

// Ordinary trees go down a level at a time, many together, so that their cache misses overlap.
template <typename Answer, typename Reach>
void descend(const Forest& forest, Answer answer, Reach reach) {
  constexpr int kTogether = 128;
  std::array<int32_t, kTogether> nodes, ends;
  for (int first = 0; first < forest.trees; first += kTogether) {
    int walking = std::min(kTogether, forest.trees - first), ended = 0;
    std::iota(nodes.begin(), nodes.begin() + walking, first);
    while (walking > 0) {
      for (int i = 0; i < walking; ++i) {
        nodes[i] = forest.children[2 * size_t(nodes[i]) + answer(nodes[i])];
      }
      for (int i = 0, count = std::exchange(walking, 0); i < count; ++i) {
        const int32_t next = nodes[walking] = ends[ended] = nodes[i];
        walking += int(next >= 0);
        ended += int(next < 0);
      }
    }
    for (int i = 0; i < ended; ++i) reach(size_t(~int64_t(ends[i])));
  }
}

template <typename Walk> auto at_depth(int depth, Walk walk) {
  if (depth == 4) return walk(std::integral_constant<int, 4>());
  if (depth == 5) return walk(std::integral_constant<int, 5>());
  return walk(std::integral_constant<int, 6>());
}

} // namespace

void Forest::check(int features) const {
  require(trees > 0 && trees <= 1 << 20, "a forest has no trees, or too many");
  require(outputs > 0 && outputs <= kMostOutputs, "a forest has no outputs, or too many");
  require(step.size() == size_t(outputs) && bias.size() == size_t(outputs),
          "a forest needs a step and a bias for each output");
  for (int i = 0; i < outputs; ++i) {
    require(std::isfinite(step[i] + bias[i]), "a forest's step or bias is not a number");
  }
  for (const Test& test : tests) {
    require(test.a >= 0 && test.a < features && test.b >= 0 && test.b < features,
            "a test reads outside its patch");
    require(test.threshold >= -128 && test.threshold < 128, "a threshold does not fit a byte");
  }
  if (depth != 0) {
    require(depth >= 4 && depth <= kDeepestOblivious, "oblivious trees have a depth of 4 to 6");
    require(tests.size() == size_t(trees) * depth && children.empty() &&
                leaves.size() == size_t(trees) * outputs << depth,
            "a forest's arrays differ in size");
    return;
  }
  require(tests.size() >= size_t(trees) && children.size() == 2 * tests.size(),
          "a forest's arrays differ in size");
  for (size_t i = 0; i < children.size(); ++i) {
    const int32_t child = children[i];
    require(child >= 0 ? size_t(child) > i / 2 && size_t(child) < tests.size()
                       : size_t(~int64_t(child)) < leaves.size() / outputs,
            "a node's child is out of range");
  }
}

void walk_plain(const Forest& forest, const Probe* probes, const uint8_t* features, int lanes,
                LaneSums& sums) {
  for (int output = 0; output < forest.outputs; ++output) sums[output].fill(0);
  for (int lane = 0; lane < lanes; ++lane) {
    const auto answer = [&](int test) {
      const Probe& probe = probes[test];
      const int difference = features[probe.a + lane] - features[probe.b + lane];
      return int(int8_t(difference) > int8_t(probe.threshold));
    };
    const auto add_leaf = [&](size_t first, size_t spacing) {
      for (int output = 0; output < forest.outputs; ++output) {
        sums[output][lane] += forest.leaves[first + output * spacing];
      }
    };
    if (forest.depth == 0) {
      descend(forest, answer, [&](size_t leaf) { add_leaf(leaf * forest.outputs, 1); });
      continue;
    }
    const size_t spacing = size_t(1) << forest.depth;
    for (int tree = 0; tree < forest.trees; ++tree) {
      size_t leaf = 0;
      for (int level = 0; level < forest.depth; ++level) {
        leaf = 2 * leaf + answer(tree * forest.depth + level);
      }
      add_leaf(tree * spacing * forest.outputs + leaf, spacing);
    }
  }
}

void walk_vector(const Forest& forest, const Probe* probes, const uint8_t* features,
                 LaneSums& sums) {
  at_depth(forest.depth, [&](auto depth) {
    if (forest.outputs == 1) return sum_leaves<depth, 1>(forest, probes, features, sums);
    if (forest.outputs == 2) return sum_leaves<depth, 2>(forest, probes, features, sums);
    if (forest.outputs == 4) return sum_leaves<depth, 4>(forest, probes, features, sums);
    if (forest.outputs == 6) return sum_leaves<depth, 6>(forest, probes, features, sums);
    return sum_leaves<depth, 0>(forest, probes, features, sums);
  });
}

bool walk_rejecting(const Forest& forest, const Probe* probes, const int16_t* floors,
                    const uint8_t* features, int lanes, std::array<int16_t, kLanes>& sums) {
  return at_depth(forest.depth, [&](auto depth) {
    return sum_until_rejected<depth>(forest, probes, floors, features, lanes, sums);
  });
}

} // namespace edgevision
