#include "training/grower.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "training/wide.h"

namespace edgevision {
namespace {

constexpr float kLeastGain = 0.005F; // nats a patch
constexpr float kTiny = 1e-3F;       // a weight that rounding may leave on an empty side

// Within 0.0002, and free of library calls so that loops over it vectorise.
inline float quick_log(float x) {
  const auto bits = load<int32_t>(&x);
  const int32_t fraction = (bits & 0x7fffff) | 0x3f800000;
  const float s = (load<float>(&fraction) - 1) / (load<float>(&fraction) + 1);
  return 0.69314718F * float((bits >> 23) - 127) + s * (2 + s * s * (2.0F / 3 + s * s * 0.4F));
}

// sums[column][candidate] += moments[column] for each candidate that says yes.
WIDE void add_patch(const uint8_t* answers, const float* moments, int columns, int candidates,
                    float* __restrict yes, float* __restrict sums) {
  for (int i = 0; i < candidates; ++i) yes[i] = answers[i];
  for (int column = 0; column < columns; ++column, sums += candidates) {
    const float moment = moments[column];
    for (int i = 0; i < candidates; ++i) sums[i] += yes[i] * moment;
  }
}

WIDE void count_yes(const uint8_t* answers, int candidates, int32_t* __restrict counts) {
  for (int i = 0; i < candidates; ++i) counts[i] += answers[i];
}

// Adds n (factor log n + the entropy of the Gaussian), on both sides of each candidate. The columns
// are the weight n, then each value's weighted sum and sum of squares.
WIDE void add_entropies(const float* sums, const float* totals, int values, float factor,
                        int candidates, float* __restrict volume, float* __restrict costs) {
  for (int side = 0; side < 2; ++side) {
    const auto on_side = [&](int column, int i) {
      return float(side) * totals[column] + float(1 - 2 * side) * sums[column * candidates + i];
    };
    std::fill_n(volume, candidates, 1);
    for (int column = 1; column < 2 * values; column += 2) {
      for (int i = 0; i < candidates; ++i) {
        const float per = 1 / std::max(on_side(0, i), kTiny), mean = on_side(column, i) * per;
        volume[i] *= 1 + std::max(on_side(column + 1, i) * per - mean * mean, 0.0F);
      }
    }
    for (int i = 0; i < candidates; ++i) {
      const float n = std::max(on_side(0, i), kTiny);
      costs[i] += n * (factor * quick_log(n) + 0.5F * quick_log(volume[i]));
    }
  }
}

class Grower {
public:
  Grower(const Bag& bag, const int32_t* pairs, int candidates, const Growth& growth)
      : bag(bag), growth(growth), width(candidates + kLanes), members(bag.patches), spare(width) {
    std::mt19937_64 random(growth.seed);
    for (int i = 0; i < candidates; ++i, pairs += 2) {
      const auto at = int(random() % bag.patches);
      const uint8_t* patch = bag.features + bag.starts[at / kLanes] + at % kLanes;
      pool.push_back(
          {pairs[0], pairs[1], int8_t(patch[pairs[0] * bag.crops] - patch[pairs[1] * bag.crops])});
    }
    pool.resize(width); // the rest never say yes, so their cost is that of not splitting
    for (int i = 0; i < bag.patches; ++i) { // shuffled, so that a node's first members are a sample
      const auto other = int(random() % (i + 1));
      members[i] = members[other];
      members[other] = i;
    }
    answer_candidates();
    tree.leaf_of.resize(bag.patches);
    if (grow(0, bag.patches, 0) < 0) tree = {{Test{}}, {~0, ~0}, tree.leaf_of};
  }

  Tree tree;

private:
  void answer_candidates() {
    answers.resize(size_t(bag.patches) * width);
    for (int run = 0; run < bag.patches / kLanes; ++run) {
      const uint8_t* start = bag.features + bag.starts[run];
      const uint8_t* next = bag.features + bag.starts[std::min(run + 1, bag.patches / kLanes - 1)];
      for (int first = 0; first < width; first += kLanes) {
        std::array<U8, kLanes> block;
        for (int i = 0; i < kLanes; ++i) {
          const Test& test = pool[first + i];
          const int64_t a = test.a * bag.crops, b = test.b * bag.crops;
          __builtin_prefetch(next + a, 0, 2);
          __builtin_prefetch(next + b, 0, 2);
          block[i] = (U8)((I8)(load<U8>(start + a) - load<U8>(start + b)) > int8_t(test.threshold));
        }
        transpose(block);
        for (int i = 0; i < kLanes; ++i) {
          store(&answers[size_t(run * kLanes + i) * width + first], block[i] & 1);
        }
      }
    }
  }

  [[nodiscard]] const uint8_t* answers_of(int patch) const {
    return &answers[size_t(patch) * width];
  }

  // Adds the term's entropy after each split, times the judges' weight.
  void add_costs(const Term& term) {
    const auto by_class = [&](int a, int b) {
      return std::pair(term.classes[a], a) < std::pair(term.classes[b], b);
    };
    std::sort(judges.begin(), judges.end(), by_class);
    const int columns = 1 + 2 * term.value_count;
    const bool one_class = term.classes[judges.front()] == term.classes[judges.back()];
    if (one_class && term.value_count == 0) return;
    std::vector<float> moments(columns), totals;
    float labelled = 0;
    labelled_yes.assign(width, 0);
    for (auto judge = judges.begin(); judge != judges.end();) {
      const int label = term.classes[*judge];
      sums.assign(size_t(columns) * width, 0);
      totals.assign(columns, 0);
      for (; judge != judges.end() && term.classes[*judge] == label; ++judge) {
        if (label < 0) continue;
        moments[0] = bag.weights[*judge];
        for (int i = 0; i < term.value_count; ++i) {
          const float value = term.values[size_t(i) * bag.patches + *judge];
          moments[1 + 2 * i] = moments[0] * value;
          moments[2 + 2 * i] = moments[0] * value * value;
        }
        for (int column = 0; column < columns; ++column) totals[column] += moments[column];
        add_patch(answers_of(*judge), moments.data(), columns, width, spare.data(), sums.data());
      }
      if (label < 0) continue;
      add_entropies(sums.data(), totals.data(), term.value_count, one_class ? 0 : -1, width,
                    spare.data(), costs.data());
      labelled += totals[0];
      for (int i = 0; i < width; ++i) labelled_yes[i] += sums[i];
    }
    if (one_class) return;
    add_entropies(labelled_yes.data(), &labelled, 0, 1, width, spare.data(), costs.data());
  }

  // The best candidate for these members, or -1 if none is worth a node.
  int best_candidate(int first, int end) {
    const int count = std::min(end - first, growth.judges);
    judges.assign(&members[first], &members[first] + count);
    costs.assign(width, 0);
    counts.assign(width, 0);
    float weight = 0;
    for (const int judge : judges) {
      count_yes(answers_of(judge), width, counts.data());
      weight += bag.weights[judge];
    }
    for (const Term& term : bag.terms) add_costs(term);
    const int fewest = std::min(growth.leaf, count / 2);
    int best = -1;
    float lowest = costs.back() - kLeastGain * weight;
    for (int i = 0; i < width; ++i) {
      if (costs[i] < lowest && counts[i] >= fewest && count - counts[i] >= fewest) {
        lowest = costs[best = i];
      }
    }
    return best;
  }

  // Returns the new node, or ~leaf.
  int32_t grow(int first, int end, int depth) { // NOLINT(misc-no-recursion): `depth` bounds it
    const bool may_split = depth < growth.depth && end - first >= 2 * growth.leaf;
    const int best = may_split ? best_candidate(first, end) : -1;
    if (best < 0) {
      for (int i = first; i < end; ++i) tree.leaf_of[members[i]] = leaves;
      return ~leaves++;
    }
    const auto says_no = [&](int patch) { return answers_of(patch)[best] == 0; };
    const auto begin = members.begin();
    const auto middle = int(std::stable_partition(begin + first, begin + end, says_no) - begin);
    const size_t node = tree.tests.size();
    tree.tests.push_back(pool[best]);
    tree.children.resize(2 * node + 2);
    const int32_t no = grow(first, middle, depth + 1), yes = grow(middle, end, depth + 1);
    tree.children[2 * node] = no;
    tree.children[2 * node + 1] = yes;
    return int32_t(node);
  }

  const Bag& bag;
  const Growth growth;
  const int width; // of a row of answers
  int32_t leaves = 0;
  std::vector<Test> pool;
  std::vector<uint8_t> answers; // [patch][candidate], 1 for yes
  std::vector<int> members, judges;
  std::vector<int32_t> counts;
  std::vector<float> sums, labelled_yes, costs, spare;
};

} // namespace

Tree grow_tree(const Bag& bag, const int32_t* pairs, int candidates, const Growth& growth) {
  return Grower(bag, pairs, candidates, growth).tree;
}

} // namespace edgevision
