// The one kind of forest, and its two walkers.
//
// A test asks whether one feature byte less another exceeds a threshold. A leaf is a vector of
// small integers, and a forest's answer is their sum over the trees.
//
// Ordinary trees, as in the papers, have a test per node and are walked one sample at a time.
// Oblivious trees have a test per level, so every sample reads the same features: 16 samples lie
// across the lanes of a vector, the answers spell each one's leaf number, and the leaves are read
// by table look-up, with no branch and no gather. That limits their depth to 6. The plain walker
// takes both shapes and is the reference for the vector one.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "simd.h"

namespace edgevision {

constexpr int kDeepestOblivious = 6, kMostOutputs = 16;

struct Test {
  int32_t a, b, threshold; // features, counted within a patch
};

struct Forest {
  int trees = 0, outputs = 0;
  int depth = 0;                 // of oblivious trees; 0 for ordinary ones
  std::vector<Test> tests;       // oblivious: [tree][level]; ordinary: [node], roots first
  std::vector<int32_t> children; // ordinary: [node][no, yes], a later node or ~leaf
  std::vector<int8_t> leaves;    // oblivious: [tree][output][leaf]; ordinary: [leaf][output]
  std::vector<float> step, bias; // an output is bias + step * the sum of its leaves

  // Throws unless every index is in range and every path ends.
  void check(int features) const;
};

// A test whose features are byte offsets in some layout, with the threshold in all four bytes.
struct Probe {
  uint32_t a, b, threshold;
};

using LaneSums = std::array<std::array<int32_t, kLanes>, kMostOutputs>; // [output][lane]

// Both walkers read lane i's feature at features[offset + i], and overwrite `sums`.
void walk_plain(const Forest& forest, const Probe* probes, const uint8_t* features, int lanes,
                LaneSums& sums);
void walk_vector(const Forest& forest, const Probe* probes, const uint8_t* features,
                 LaneSums& sums);

// A forest of one output as a cascade: after every kTreesPerFloor trees, a lane whose sum is not
// above the next floor is given up. Returns whether any lane is left; the others get kRejected.
// The leaves' sums have to fit 16 bits.
constexpr int kTreesPerFloor = 4;
constexpr int16_t kRejected = INT16_MIN;
bool walk_rejecting(const Forest& forest, const Probe* probes, const int16_t* floors,
                    const uint8_t* features, int lanes, std::array<int16_t, kLanes>& sums);

} // namespace edgevision
