#include "training/booster.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "require.h"
#include "training/wide.h"

namespace edgevision {
namespace {

constexpr int kBlock = 64;         // candidates are judged this many at a time
constexpr int kLargestSlope = 127; // so 256 of them fit 16 bits

// Within 1% for |x| < 8, and free of library calls so that loops over it vectorise.
inline float sigmoid(float x) {
  const float y = std::min(std::abs(x), 20.0F) / 16;
  float grown = 1 + y * (1 + y * (0.5F + y / 6));
  for (int i = 0; i < 4; ++i) grown *= grown;
  const float low = 1 / (1 + grown);
  return x < 0 ? low : 1 - low;
}

WIDE void compute_slopes(bool logistic, const float* targets, const float* weights,
                         const float* answers, int count, float* __restrict slopes) {
  if (logistic) {
    for (int i = 0; i < count; ++i) {
      const float p = sigmoid(answers[i]), weight = weights[i], miss = targets[i] - p;
      slopes[2 * i] = std::isnan(miss) ? 0 : weight * miss;
      slopes[2 * i + 1] = std::isnan(miss) ? 0 : weight * p * (1 - p);
    }
    return;
  }
  for (int i = 0; i < count; ++i) {
    const float miss = targets[i] - answers[i], weight = weights[i] / std::sqrt(1 + miss * miss);
    slopes[2 * i] = std::isnan(miss) ? 0 : weight * miss;
    slopes[2 * i + 1] = std::isnan(miss) ? 0 : weight;
  }
}

WIDE void add_level(const uint8_t* a, const uint8_t* b, int8_t threshold, int count,
                    uint8_t* __restrict leaf_of) {
  for (int i = 0; i < count; ++i) {
    leaf_of[i] = 2 * leaf_of[i] + uint8_t(int8_t(a[i] - b[i]) > threshold);
  }
}

// Adds to sums[candidate] one slope of each member for which that candidate of a block says yes.
WIDE void sum_yes(const int* members, int count, const int8_t* answers, const int16_t* slopes,
                  int columns, float* __restrict sums) {
  using Words = int16_t __attribute__((vector_size(32))); // each holds two candidates' answers
  for (int first = 0; first < count; first += 256) {
    std::array<Words, 2> even{}, odd{};
    for (int m = first; m < std::min(first + 256, count); ++m) {
      const Words slope = Words{} + slopes[size_t(members[m]) * columns];
#pragma GCC unroll 2
      for (int half = 0; half < 2; ++half) {
        Words yes;
        std::memcpy(&yes, answers + size_t(members[m]) * kBlock + half * sizeof yes, sizeof yes);
        even[half] += yes << 8 >> 8 & slope;
        odd[half] += yes >> 8 & slope;
      }
    }
    std::array<int16_t, kBlock / 2> evens, odds;
    std::memcpy(&evens, &even, sizeof evens);
    std::memcpy(&odds, &odd, sizeof odds);
    for (int i = 0; i < kBlock / 2; ++i) {
      sums[2 * i] += float(evens[i]);
      sums[2 * i + 1] += float(odds[i]);
    }
  }
}

} // namespace

Booster::Booster(const Samples& samples, std::vector<bool> logistic, const float* start, int depth,
                 float ridge, uint64_t seed)
    : answers(start, start + size_t(samples.outputs) * samples.count), samples(samples),
      depth(depth), logistic(std::move(logistic)), ridge(ridge), random(seed),
      slopes(2 * answers.size()), leaf_of(samples.count) {
  require(samples.count >= kLanes, "boosting needs at least 16 samples");
  require(depth >= 4 && depth <= kDeepestOblivious, "oblivious trees have a depth of 4 to 6");
  require(this->logistic.size() == size_t(samples.outputs), "each output needs its loss");
  require(ridge > 0, "the ridge penalty must be positive");
  for (int output = 0; output < samples.outputs; ++output) update_slopes(output, 0, samples.count);
}

void Booster::update_slopes(int output, int first, int count) {
  const size_t at = size_t(output) * samples.count + first;
  compute_slopes(logistic[output], samples.targets + at, samples.weights + first, &answers[at],
                 count, &slopes[2 * at]);
}

void Booster::draw_judges(int window, int judges) {
  window = std::clamp(window, kLanes, samples.count) / kLanes * kLanes;
  const int first = int(random() % (samples.count - window + 1)), outputs = samples.outputs;
  const auto slope = [&](int output, int i) {
    return &slopes[2 * (size_t(output) * samples.count + first + i)];
  };
  std::vector<float> need(window, 1e-12F);
  for (int output = 0; output < outputs; ++output) {
    for (int i = 0; i < window; ++i) need[i] += std::abs(slope(output, i)[0]) + slope(output, i)[1];
  }
  const auto total = float(std::accumulate(need.begin(), need.end(), 0.0));
  const float sure = judges >= window ? 0 : total / float(judges); // a need that is always drawn
  std::vector<float> drawn;
  judge_samples.clear();
  for (int i = 0; i < window; ++i) {
    if (need[i] < sure * float(random() >> 40) / (1 << 24)) continue;
    judge_samples.push_back(first + i);
    const float stands_for = std::max(1.0F, sure / need[i]);
    float curvature = 0;
    for (int output = 0; output < outputs; ++output) {
      drawn.push_back(stands_for * slope(output, i)[0]);
      curvature += stands_for * slope(output, i)[1] / float(outputs);
    }
    drawn.push_back(curvature);
  }
  float largest = 1e-12F;
  for (const float value : drawn) largest = std::max(largest, std::abs(value));
  const float scale = kLargestSlope / largest;
  judge_slopes.clear();
  for (const float value : drawn) judge_slopes.push_back(int16_t(std::rint(scale * value)));
  judge_ridge = scale * (1 + ridge * float(window) / float(samples.count));
}

void Booster::answer_candidates(const int32_t* pairs, int candidates) {
  pool.clear();
  for (int i = 0; i < candidates; ++i, pairs += 2) {
    const int at = judge_samples[random() % judge_samples.size()];
    pool.push_back(
        {pairs[0], pairs[1], int8_t(samples.row(pairs[0])[at] - samples.row(pairs[1])[at])});
  }
  // Rows are read one at a time, for the prefetcher's sake, and then turned to lie by judge.
  const int judges = int(judge_samples.size());
  const int span = (judge_samples.back() - judge_samples[0]) / kLanes * kLanes + kLanes;
  const int first = std::min(judge_samples[0], samples.count - span), spacing = span + 64;
  std::vector<uint8_t> yes(size_t(kLanes) * spacing);
  judge_answers.resize(size_t(judges) * candidates);
  for (int block = 0; block < candidates; block += kLanes) {
    for (int i = 0; i < kLanes; ++i) {
      const Test& test = pool[block + i];
      const uint8_t *a = samples.row(test.a) + first, *b = samples.row(test.b) + first;
      const I8 threshold = I8{} + int8_t(test.threshold);
      uint8_t* to = &yes[size_t(i) * spacing];
      for (int at = 0; at < span; at += kLanes) {
        store(to + at, (I8)(load<U8>(a + at) - load<U8>(b + at)) > threshold);
      }
    }
    for (int judge = 0; judge < judges;) {
      const int at = (judge_samples[judge] - first) / kLanes * kLanes;
      std::array<U8, kLanes> rows;
      for (int i = 0; i < kLanes; ++i) rows[i] = load<U8>(&yes[size_t(i) * spacing + at]);
      transpose(rows);
      for (; judge < judges && judge_samples[judge] < first + at + kLanes; ++judge) {
        store(&judge_answers[answer_index(judge, block)], rows[judge_samples[judge] - first - at]);
      }
    }
  }
}

size_t Booster::answer_index(int judge, int candidate) const {
  return (candidate / kBlock * judge_samples.size() + judge) * kBlock + candidate % kBlock;
}

int Booster::best_candidate(const std::vector<std::vector<int>>& groups, int candidates) {
  const int outputs = samples.outputs, columns = outputs + 1;
  std::vector<float> gains(candidates), totals(groups.size() * columns);
  for (size_t group = 0; group < groups.size(); ++group) {
    for (int column = 0; column < columns; ++column) {
      int total = 0;
      for (const int member : groups[group])
        total += judge_slopes[size_t(member) * columns + column];
      totals[group * columns + column] = float(total);
    }
  }
  for (int block = 0; block < candidates; block += kBlock) {
    for (size_t group = 0; group < groups.size(); ++group) {
      const auto yes_sums = [&](int column) {
        std::array<float, kBlock> sums{};
        sum_yes(groups[group].data(), int(groups[group].size()),
                &judge_answers[answer_index(0, block)], &judge_slopes[column], columns,
                sums.data());
        return sums;
      };
      const float* total = &totals[group * columns];
      const std::array<float, kBlock> curvature = yes_sums(outputs);
      for (int output = 0; output < outputs; ++output) {
        const std::array<float, kBlock> descent = yes_sums(output);
        for (int i = 0; i < kBlock; ++i) {
          const float yes = descent[i], no = total[output] - yes;
          gains[block + i] += yes * yes / (curvature[i] + judge_ridge) +
                              no * no / (total[outputs] - curvature[i] + judge_ridge);
        }
      }
    }
  }
  return int(std::max_element(gains.begin(), gains.end()) - gains.begin());
}

void Booster::grow(const int32_t* pairs, int candidates, int window, int judges, float rate) {
  require(candidates > 0 && candidates % kBlock == 0, "candidates come in multiples of 64");
  require(judges > 0, "a tree needs judges");
  for (int i = 0; i < 2 * candidates; ++i) {
    require(pairs[i] >= 0 && pairs[i] < samples.feature_count, "a candidate is out of range");
  }
  do {
    draw_judges(window, judges);
  } while (judge_samples.empty());
  answer_candidates(pairs, candidates);
  std::vector<std::vector<int>> groups(1, std::vector<int>(judge_samples.size()));
  std::iota(groups[0].begin(), groups[0].end(), 0);
  for (int level = 0; level < depth; ++level) {
    const int best = best_candidate(groups, candidates);
    tests.push_back(pool[best]);
    std::vector<std::vector<int>> halves(2 * groups.size());
    for (size_t group = 0; group < groups.size(); ++group) {
      for (const int judge : groups[group]) {
        halves[2 * group - judge_answers[answer_index(judge, best)]].push_back(judge);
      }
    }
    groups = std::move(halves);
  }
  leaves.resize(leaves.size() + (size_t(samples.outputs) << depth));
  fit_leaves(int(tests.size()) / depth - 1, rate, nullptr);
}

void Booster::refit(float rate, const float* steps) {
  for (int tree = 0; tree < int(tests.size()) / depth; ++tree) fit_leaves(tree, rate, steps);
}

void Booster::fit_leaves(int tree, float rate, const float* steps) {
  using Pair = float __attribute__((vector_size(8)));
  constexpr int kLeaves = 1 << kDeepestOblivious, kChunk = 2048;
  const int count = samples.count;
  std::fill(leaf_of.begin(), leaf_of.end(), 0);
  for (int level = 0; level < depth; ++level) {
    const Test& test = tests[size_t(tree) * depth + level];
    add_level(samples.row(test.a), samples.row(test.b), int8_t(test.threshold), count,
              leaf_of.data());
  }
  for (int output = 0; output < samples.outputs; ++output) {
    const float* slope = &slopes[2 * size_t(output) * count];
    std::array<std::array<Pair, kLeaves>, 4> parts{}; // four, so that like samples do not queue
#pragma GCC unroll 4
    for (int i = 0; i < count; ++i) parts[i % 4][leaf_of[i]] += load<Pair>(slope + 2 * size_t(i));

    float* values = &leaves[(size_t(tree) * samples.outputs + output) << depth];
    std::array<float, kLeaves> change{};
    for (int leaf = 0; leaf < 1 << depth; ++leaf) {
      const Pair sum = parts[0][leaf] + parts[1][leaf] + parts[2][leaf] + parts[3][leaf];
      float move = (sum[0] - ridge * values[leaf]) / (sum[1] + ridge);
      if (logistic[output]) move = std::clamp(move, -2.0F, 2.0F); // Newton overshoots in the tails
      float value = values[leaf] + rate * move;
      if (steps != nullptr) {
        value = steps[output] * std::clamp(std::rint(value / steps[output]), -127.0F, 127.0F);
      }
      change[leaf] = value - values[leaf];
      values[leaf] = value;
    }
    float* answer = &answers[size_t(output) * count];
    for (int first = 0; first < count; first += kChunk) {
      const int end = std::min(first + kChunk, count);
      for (int i = first; i < end; ++i) answer[i] += change[leaf_of[i]];
      update_slopes(output, first, end - first);
    }
  }
}

} // namespace edgevision
