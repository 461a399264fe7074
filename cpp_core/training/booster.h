// Grows oblivious trees by gradient boosting, and refits all their leaves together.
//
// Each level takes the best of a pool of candidate tests, judged on a few thousand samples. Leaves
// come from all samples. Refitting is block coordinate descent on the same loss with a ridge
// penalty on the leaves, which undoes the greed of boosting.
#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

#include "forest.h"

namespace edgevision {

// Borrowed, and shuffled by the caller.
struct Samples {
  const uint8_t* features; // [feature][sample]
  const float* targets;    // [output][sample]; NaN where there is no label
  const float* weights;    // [sample]
  int count, feature_count, outputs;

  [[nodiscard]] const uint8_t* row(int feature) const { return features + size_t(feature) * count; }
};

class Booster {
public:
  // A logistic output has probabilities as targets and answers in log odds. The others have a
  // pseudo-Huber loss, which stops growing squared at an error of 1. `start` is [output][sample].
  Booster(const Samples& samples, std::vector<bool> logistic, const float* start, int depth,
          float ridge, uint64_t seed);

  // Adds a tree. `pairs` is [candidate][a, b]. About `judges` samples are drawn from a run of
  // `window`, the worst fitted most often.
  void grow(const int32_t* pairs, int candidates, int window, int judges, float rate);
  // One pass over the trees. With `steps`, leaves are rounded to signed bytes of those sizes, and
  // later trees make up for the rounding of earlier ones.
  void refit(float rate, const float* steps);

  std::vector<Test> tests;    // [tree][level]
  std::vector<float> leaves;  // [tree][output][leaf]
  std::vector<float> answers; // [output][sample]
  const Samples samples;
  const int depth;

private:
  void draw_judges(int window, int judges);
  void answer_candidates(const int32_t* pairs, int candidates);
  [[nodiscard]] size_t answer_index(int judge, int candidate) const;
  int best_candidate(const std::vector<std::vector<int>>& groups, int candidates);
  void fit_leaves(int tree, float rate, const float* steps);
  void update_slopes(int output, int first, int count);

  std::vector<bool> logistic;
  float ridge;
  std::mt19937_64 random;
  std::vector<float> slopes; // [output][sample][descent, curvature]
  std::vector<uint8_t> leaf_of;

  std::vector<int> judge_samples;
  std::vector<int16_t> judge_slopes; // [judge][each output's descent, curvature]
  float judge_ridge = 0;             // in the units of judge_slopes
  std::vector<Test> pool;
  std::vector<int8_t> judge_answers; // [block of candidates][judge][candidate], -1 for yes
};

} // namespace edgevision
