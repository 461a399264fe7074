#include "voting.h"

#include <algorithm>
#include <cmath>

#include "require.h"

namespace edgevision {
namespace {

int patches_of(const Stage& stage) { return int(stage.patches.size()); }

// Joint estimation: where several patches vote and the contour is known, only those inside it
// count.
class Contour {
public:
  Contour(const Stage& stage, const View& view, const Head& head) : stage(stage) {
    if (patches_of(stage) == 1 || std::isnan(head[kHalfWidth])) return;
    x = view.read(head, kEllipseX);
    y = view.read(head, kEllipseY);
    per_width = float(view.unit) / head[kHalfWidth];
    per_height = float(view.unit) / head[kHalfHeight];
  }

  // Never quite 0, so that a contour that misses every patch leaves a plain mean.
  [[nodiscard]] float weight(int patch) const {
    const auto [patch_x, patch_y] = stage.centre(patch);
    const float u = (patch_x - x) * per_width, v = (patch_y - y) * per_height;
    return u * u + v * v <= 1 ? 1.0F : 1e-6F;
  }

private:
  const Stage& stage;
  float x = 0, y = 0, per_width = 0, per_height = 0;
};

// Vote::kMean: an output for each field. Vote::kClass: a probability for each class.
Answer mean_of(const Stage& stage, const Contour& contour, const Answer* answers, int outputs) {
  Answer sum{};
  float total = 0;
  for (int patch = 0; patch < patches_of(stage); ++patch) {
    const float weight = contour.weight(patch);
    total += weight;
    for (int i = 0; i < outputs; ++i) sum[i] += weight * answers[patch][i];
  }
  for (int i = 0; i < outputs; ++i) sum[i] /= total;
  return sum;
}

// Vote::kMode: an output for each field, times the vote's weight, and then that weight, which is
// low for a leaf that is hidden or unsure. Points are offsets from the patch. Each vote is first
// averaged with its neighbours' (2017, equation 13); mean shift then finds the mode (2018, equation
// 7) of each point or direction, with the bandwidths in `settings`.
Answer mode_of(const Stage& stage, const Contour& contour, Answer* answers, Answer* votes) {
  constexpr int kShifts = 5;
  const int count = int(stage.fields.size()), patches = patches_of(stage), weight = count;
  for (int patch = 0; patch < patches; ++patch) {
    const float own = std::max(answers[patch][weight], 1e-6F);
    answers[patch][weight] = own * contour.weight(patch);
    for (int i = 0; i < count; ++i) {
      answers[patch][i] /= own;
      if (stage.fields[i] < kYaw) answers[patch][i] += stage.centre(patch)[stage.fields[i] % 2];
    }
  }
  for (int patch = 0; patch < patches; ++patch) {
    Answer& vote = votes[patch] = {};
    for (int n = 0; n < stage.neighbours; ++n) {
      const Answer& other = answers[stage.nearest[size_t(patch) * stage.neighbours + n]];
      for (int i = 0; i < count; ++i) vote[i] += other[weight] * other[i];
      vote[weight] += other[weight];
    }
    for (int i = 0; i < count; ++i) vote[i] /= vote[weight];
  }
  Answer mode{};
  for (int first = 0, end = 0; first < count; first = end) {
    const bool pair = stage.fields[first] <= kPitch && first + 1 < count &&
                      stage.fields[first + 1] == (stage.fields[first] | 1);
    end = first + (pair ? 2 : 1);
    for (int shift = 0; shift <= kShifts; ++shift) { // the first round gives the mean
      std::array<double, 2> sum{};
      double total = 0;
      for (int patch = 0; patch < patches; ++patch) {
        double distance = 0;
        for (int i = first; i < end && shift > 0; ++i) {
          const double apart = (votes[patch][i] - mode[i]) / stage.settings[i];
          distance += apart * apart;
        }
        const double pull = votes[patch][weight] * std::exp(-std::min(distance, 200.0) / 2);
        for (int i = first; i < end; ++i) sum[i - first] += pull * votes[patch][i];
        total += pull;
      }
      for (int i = first; i < end; ++i) mode[i] = float(sum[i - first] / total);
    }
  }
  return mode;
}

// Vote::kContour: each patch gives the probability that it is on the head, and its distance to the
// contour (2017, section 3.3). Together they are a signed distance, which is a vote for a contour
// point on the ray from the centre through the patch. Votes from further than settings[0] are gated
// out (equation 9). The ellipse is the one that most votes lie on, found by shifting a typical
// head's, whose half width and half height are settings[1] and settings[2].
Answer contour_of(const Stage& stage, const Answer* answers) {
  constexpr int kShifts = 4;
  constexpr float kPrior = 1; // in votes: holds the ellipse where few are cast
  const float gate = stage.settings[0];
  const std::array<float, 4> typical = {0, 0, stage.settings[1], stage.settings[2]};
  std::array<float, 4> ellipse = typical;
  for (int shift = 0; shift < kShifts; ++shift) {
    std::array<float, 4> pull{}, total{};
    for (int patch = 0; patch < patches_of(stage); ++patch) {
      const float inside = answers[patch][1];
      if (std::abs(inside) > gate) continue;
      const auto [x, y] = stage.centre(patch);
      const float u = (x - ellipse[0]) / ellipse[2], v = (y - ellipse[1]) / ellipse[3];
      const float radius = std::sqrt(u * u + v * v) + 1e-6F, cos = u / radius, sin = v / radius;
      const float miss = inside - (1 - radius) * std::sqrt(ellipse[2] * ellipse[3]);
      // A patch that says "head" and "outside" at once is not to be trusted.
      const float on_head = std::clamp(answers[patch][0], 0.0F, 1.0F);
      const float weight = (inside > 0 ? on_head : 1 - on_head) / (1 + miss * miss / (gate * gate));
      const std::array<float, 4> slope = {cos, sin, cos * cos, sin * sin};
      for (int i = 0; i < 4; ++i) {
        pull[i] += weight * slope[i] * miss;
        total[i] += weight * (i < 2 ? slope[i] * slope[i] : slope[i]);
      }
    }
    for (int i = 0; i < 4; ++i) {
      ellipse[i] += (pull[i] + kPrior * (typical[i] - ellipse[i])) / (total[i] + kPrior);
      if (i >= 2) ellipse[i] = std::clamp(ellipse[i], typical[i] / 2, typical[i] * 2);
    }
  }
  return {ellipse[0], ellipse[1], float(std::log(double(ellipse[2]))),
          float(std::log(double(ellipse[3])))};
}

// Vote::kEither: the patches give a probability, and the field holds the odds that this stage or an
// earlier one is right to say yes (2018, equation 13).
float either(float earlier_odds, float probability) {
  const double earlier_no = std::isnan(earlier_odds) ? 1 : 1 / (1 + std::exp(double(earlier_odds)));
  const double no = std::clamp(earlier_no * (1 - probability), 1e-4, 1 - 1e-4);
  return float(std::log((1 - no) / no));
}

} // namespace

int outputs_for_vote(const Stage& stage) {
  const int fields = int(stage.fields.size()), settings = int(stage.settings.size());
  const bool positive = std::all_of(stage.settings.begin(), stage.settings.end(),
                                    [](float value) { return value > 0; });
  switch (stage.vote) {
  case Vote::kMean:
    return fields;
  case Vote::kClass:
    require(fields == 1 && settings > 1, "a vote for a class needs one field and its centres");
    return settings;
  case Vote::kMode:
    require(settings == fields && positive, "a vote for the mode needs a bandwidth for each field");
    return fields + 1;
  case Vote::kContour:
    require(stage.fields == std::vector<int>{kEllipseX, kEllipseY, kHalfWidth, kHalfHeight} &&
                settings == 3 && positive,
            "a vote for the contour needs the ellipse's fields, a gate and a typical size");
    return 2;
  case Vote::kEither:
    require(fields == 1, "a vote of either stage needs one field");
    return 1;
  }
  throw std::invalid_argument("a stage has an unknown vote");
}

void count_votes(const Stage& stage, const View& view, Answer* answers, Answer* scratch,
                 Head& head) {
  const Contour contour(stage, view, head);
  const int count = int(stage.fields.size());
  Answer vote{};
  switch (stage.vote) {
  case Vote::kMean:
    vote = mean_of(stage, contour, answers, count);
    break;
  case Vote::kClass: {
    const int classes = int(stage.settings.size());
    const Answer odds = mean_of(stage, contour, answers, classes);
    vote[0] = stage.settings[std::max_element(odds.begin(), odds.begin() + classes) - odds.begin()];
    break;
  }
  case Vote::kMode:
    vote = mode_of(stage, contour, answers, scratch);
    break;
  case Vote::kContour:
    vote = contour_of(stage, answers);
    break;
  case Vote::kEither:
    vote[0] = either(head[stage.fields[0]], mean_of(stage, contour, answers, 1)[0]);
    break;
  }

  Head local{};
  uint32_t estimated = 0;
  for (int i = 0; i < count; ++i) {
    const int field = stage.fields[i];
    local[field] = stage.gain[i] * vote[i];
    if (stage.keep[i] != 0) local[field] += stage.keep[i] * view.read(head, field);
    estimated |= 1U << field;
  }
  // Half of a point or direction leaves the other half as it was, or at 0 if that is not known.
  for (int field = 0; field <= kPitch; ++field) {
    if ((estimated >> field & 1U) != 0 || (estimated >> (field ^ 1) & 1U) == 0) continue;
    const float earlier = view.read(head, field);
    local[field] = std::isnan(earlier) ? 0 : earlier;
    estimated |= 1U << field;
  }
  for (int field = 0; field < kFields; ++field) {
    if ((estimated >> field & 1U) != 0) view.write(local, field, head);
  }
}

} // namespace edgevision
