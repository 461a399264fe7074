// Grows one ordinary tree on a bag of patches, by information gain (2017, equations 1 to 6).
//
// The entropy is a sum of terms. Each is that of a class, plus that of a Gaussian over some values
// within each class. One term gives 2017's equations 4 and 6, and several give 2018's equation 3.
//
// A tree draws its candidate tests once, and each node takes the best of them all. So every patch
// answers every test just once, 16 patches to a vector, and a node only adds up rows of answers.
#pragma once

#include <cstdint>
#include <vector>

#include "forest.h"

namespace edgevision {

struct Term {
  const int8_t* classes; // [patch]; negative where there is no label
  const float* values;   // [value][patch], in units below which a spread does not matter
  int value_count;
};

// Borrowed. Patches come in runs of 16: one place in 16 adjacent crops.
struct Bag {
  const uint8_t* features; // [feature][crop]
  int64_t crops;
  const int64_t* starts; // [run]: the byte that is feature 0 of its first patch
  int patches;
  const float* weights; // [patch]
  std::vector<Term> terms;
};

struct Growth {
  int depth;
  int leaf;   // the fewest patches in one
  int judges; // the most patches on which a node compares the candidates
  uint64_t seed;
};

struct Tree {
  std::vector<Test> tests;       // [node]; the root is first, and is there even if nothing splits
  std::vector<int32_t> children; // as in Forest
  std::vector<int32_t> leaf_of;  // [patch]
};

// `pairs` is [candidate][a, b], and there is a multiple of 64 of them.
Tree grow_tree(const Bag& bag, const int32_t* pairs, int candidates, const Growth& growth);

} // namespace edgevision
