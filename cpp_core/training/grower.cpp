#include "training/grower.h"

#include <algorithm>
#include <bitset>
#include <iterator>
#include <numeric>
#include <random>

#include "training/wide.h"

namespace edgevision {
namespace {

constexpr int kBits = 8, kBlock = 64; // candidates in a byte, and summed together
constexpr float kLeastGain = 0.001F;  // nats a patch
constexpr float kTiny = 1e-3F;        // a weight that rounding may leave on an empty side

// Within 0.0002, and free of library calls so that loops over it vectorise.
inline float quick_log(float x) {
  const auto bits = load<int32_t>(&x);
  const int32_t fraction = (bits & 0x7fffff) | 0x3f800000;
  const float s = (load<float>(&fraction) - 1) / (load<float>(&fraction) + 1);
  return 0.69314718F * float((bits >> 23) - 127) + s * (2 + s * s * (2.0F / 3 + s * s * 0.4F));
}

// Each byte's bits as eight masks.
constexpr auto kMasks = [] {
  std::array<std::array<int32_t, kBits>, 256> masks{};
  for (int byte = 0; byte < 256; ++byte) {
    for (int bit = 0; bit < kBits; ++bit) masks[byte][bit] = -(byte >> bit & 1);
  }
  return masks;
}();

// For each candidate, the sum of `moments` over the patches for which it says yes.
WIDE void sum_yes(const uint8_t* answers, const std::vector<int>& patches, const float* moments,
                  int candidates, float* sums) {
  using Floats = float __attribute__((vector_size(4 * kBits)));
  using Masks = int32_t __attribute__((vector_size(4 * kBits)));
  for (int first = 0; first < candidates; first += kBlock) {
    std::array<Floats, kBlock / kBits> block{};
    for (size_t i = 0; i < patches.size(); ++i) {
      const uint8_t* bytes = answers + (size_t(patches[i]) * candidates + first) / kBits;
      const Masks moment = Masks{} + load<int32_t>(moments + i);
#pragma GCC unroll 8
      for (size_t byte = 0; byte < block.size(); ++byte) {
        Masks yes;
        std::memcpy(&yes, &kMasks[bytes[byte]], sizeof yes);
        block[byte] += (Floats)(yes & moment);
      }
    }
    std::memcpy(sums + first, &block, sizeof block);
  }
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
      : bag(bag), growth(growth), width(candidates), members(bag.patches), spare(width) {
    std::mt19937_64 random(growth.seed);
    for (int i = 0; i < candidates; ++i, pairs += 2) {
      const auto at = int(random() % bag.patches);
      const uint8_t* patch = bag.features + bag.starts[at / kLanes] + at % kLanes;
      pool.push_back(
          {pairs[0], pairs[1], int8_t(patch[pairs[0] * bag.crops] - patch[pairs[1] * bag.crops])});
    }
    pool[0] = {}; // it never says yes, so its cost is that of not splitting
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
    constexpr int kAtOnce = kLanes * kBits; // their bytes fill a vector for each patch
    const int runs = bag.patches / kLanes;
    answers.resize(size_t(bag.patches) * width / kBits);
    for (int first = 0; first < width; first += kAtOnce) {
      const int count = std::min(kAtOnce, width - first);
      for (int run = 0; run < runs; ++run) {
        const uint8_t* start = bag.features + bag.starts[run];
        const uint8_t* next = bag.features + bag.starts[std::min(run + 1, runs - 1)];
        std::array<U8, kLanes> block{};
        for (int i = 0; i < count; ++i) {
          const Test& test = pool[first + i];
          const int64_t a = test.a * bag.crops, b = test.b * bag.crops;
          __builtin_prefetch(next + a, 0, 2);
          __builtin_prefetch(next + b, 0, 2);
          const I8 yes = (I8)(load<U8>(start + a) - load<U8>(start + b)) > int8_t(test.threshold);
          const auto bit = uint8_t(1 << i % kBits);
          block[i / kBits] |= (U8)yes & bit;
        }
        transpose(block);
        for (int i = 0; i < kLanes; ++i) {
          const size_t at = (size_t(run * kLanes + i) * width + first) / kBits;
          std::memcpy(&answers[at], &block[i], count / kBits);
        }
      }
    }
  }

  // Sums the group's weights, and each value's weighted first and second moments.
  void sum_group(const Term& term) {
    const int columns = 1 + 2 * term.value_count;
    sums.resize(size_t(columns) * width);
    totals.resize(columns);
    moments.resize(group.size());
    for (int column = 0; column < columns; ++column) {
      for (size_t i = 0; i < group.size(); ++i) {
        const float so_far = column % 2 == 0 && column > 0 ? moments[i] : bag.weights[group[i]];
        const size_t value = size_t((column - 1) / 2) * bag.patches + group[i];
        moments[i] = column == 0 ? so_far : so_far * term.values[value];
      }
      totals[column] = std::accumulate(moments.begin(), moments.end(), 0.0F);
      sum_yes(answers.data(), group, moments.data(), width, &sums[size_t(column) * width]);
    }
  }

  // Adds the term's entropy after each split, times the judges' weight.
  void add_costs(const Term& term) {
    std::bitset<256> present;
    for (const int judge : judges) present.set(uint8_t(term.classes[judge]));
    present &= ~std::bitset<256>() >> 128; // the upper half are negative
    const bool one_class = present.count() < 2;
    if (one_class && term.value_count == 0) return;
    float labelled = 0;
    labelled_yes.assign(width, 0);
    for (int label = 0; present.any(); present.reset(label++)) {
      if (!present[label]) continue;
      group.clear();
      std::copy_if(judges.begin(), judges.end(), std::back_inserter(group),
                   [&](int judge) { return term.classes[judge] == label; });
      sum_group(term);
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
    for (const Term& term : bag.terms) add_costs(term);
    moments.assign(count, 1);
    std::vector<float>& yes = spare;
    sum_yes(answers.data(), judges, moments.data(), width, yes.data());
    float weight = 0;
    for (const int judge : judges) weight += bag.weights[judge];
    const auto fewest = float(std::min(growth.leaf, count / 2));
    int best = -1;
    float lowest = costs[0] - kLeastGain * weight;
    for (int i = 1; i < width; ++i) {
      if (costs[i] < lowest && yes[i] >= fewest && float(count) - yes[i] >= fewest) {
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
    const auto says_no = [&](int patch) {
      return (answers[(size_t(patch) * width + best) / kBits] >> best % kBits & 1) == 0;
    };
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
  const int width; // candidates
  int32_t leaves = 0;
  std::vector<Test> pool;
  std::vector<uint8_t> answers;            // [patch][candidate], a bit that is set for yes
  std::vector<int> members, judges, group; // a group is the judges of one class
  std::vector<float> moments, totals;
  std::vector<float> sums, labelled_yes, costs, spare;
};

} // namespace

Tree grow_tree(const Bag& bag, const int32_t* pairs, int candidates, const Growth& growth) {
  return Grower(bag, pairs, candidates, growth).tree;
}

} // namespace edgevision
