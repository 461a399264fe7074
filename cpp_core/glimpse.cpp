#include "glimpse.h"

#include <algorithm>
#include <cmath>

#include "simd.h"

namespace edgevision {
namespace {

constexpr double kSpan = 0.9; // head sizes
constexpr int kMostSteps = 3;
constexpr double kLastStep = 0.3, kLongestStep = 2; // glimpse pixels
constexpr double kNoise = 6;                        // grey levels: contrast that counts as none
constexpr double kUnlike = 0.5;                     // a match this poor says nothing of the place
constexpr int kInner = (kGlimpseSide - 2) * (kGlimpseSide - 2);

bool cut(Picture& picture, Crop& crop, double x, double y, double size) {
  if (!std::isfinite(x + y + size) || size <= 0) return false;
  const double step = size * kSpan / kGlimpseSide;
  crop.resize(kGlimpseSide, kGlimpseSide);
  picture.cut({x, y, step, 0, 0, step}, crop);
  return true;
}

// The terms of each inner pixel of two pictures: their difference, their sum, and the sum's slopes.
enum Term { kDifference, kSum, kAcross, kDown, kTerms };

class Comparison {
public:
  Comparison(const Crop& now, const Glimpse& earlier) {
    constexpr int kHalves = 2 * kGlimpseSide;
    std::array<I16, kHalves> sums;
    for (int i = 0; i < kHalves; i += 2) {
      const U8 a = load<U8>(now.row(i / 2)), b = load<U8>(&earlier[size_t(i / 2) * kGlimpseSide]);
      sums[i] = widen_low(a) + widen_low(b);
      sums[i + 1] = widen_high(a) + widen_high(b);
      terms[kDifference][i] = widen_low(a) - widen_low(b);
      terms[kDifference][i + 1] = widen_high(a) - widen_high(b);
    }
    const std::array<I16, 2> inner = {I16{0, -1, -1, -1, -1, -1, -1, -1},
                                      I16{-1, -1, -1, -1, -1, -1, -1, 0}};
    for (int i = kFirst; i < kEnd; ++i) {
      const auto* at = reinterpret_cast<const int16_t*>(sums.data()) + ptrdiff_t(8) * i;
      terms[kDifference][i] &= inner[i % 2];
      terms[kSum][i] = sums[i] & inner[i % 2];
      terms[kAcross][i] = (load<I16>(at + 1) - load<I16>(at - 1)) & inner[i % 2];
      terms[kDown][i] = (sums[i + 2] - sums[i - 2]) & inner[i % 2];
    }
    for (int term = 0; term < kTerms; ++term) {
      I16 total{};
      for (int i = kFirst; i < kEnd; ++i) total += terms[term][i];
      means[term] = double(sum_of(pair_products(total, I16{} + 1))) / kInner;
    }
  }

  [[nodiscard]] double covariance(Term a, Term b) const {
    I32 total{};
    for (int i = kFirst; i < kEnd; ++i) total += pair_products(terms[a][i], terms[b][i]);
    return double(sum_of(total)) / kInner - means[a] * means[b];
  }

private:
  static constexpr int kFirst = 2, kEnd = 2 * kGlimpseSide - 2; // half rows
  std::array<std::array<I16, kEnd + 2>, kTerms> terms;
  std::array<double, kTerms> means;
};

} // namespace

void take_glimpse(Picture& picture, Crop& crop, const Head& head, Glimpse& glimpse) {
  glimpse.fill(0);
  if (!cut(picture, crop, head[kHeadX], head[kHeadY], head[kHeadSize])) return;
  for (int y = 0; y < kGlimpseSide; ++y) {
    std::memcpy(&glimpse[size_t(y) * kGlimpseSide], crop.row(y), kGlimpseSide);
  }
}

// Lucas and Kanade's least squares for a shift, less any change of brightness.
float follow_glimpse(Picture& picture, Crop& crop, const Glimpse& earlier, Head& head) {
  const double size = head[kHeadSize], pixel = size * kSpan / kGlimpseSide;
  double x = 0, y = 0, change = NAN;
  for (int step = 0; step < kMostSteps; ++step) {
    if (!cut(picture, crop, head[kHeadX] + x, head[kHeadY] + y, size)) return NAN;
    const Comparison both(crop, earlier);
    // A slope of the sum over two pixels is four times the picture's.
    const double xx = both.covariance(kAcross, kAcross) / 16 + 1;
    const double yy = both.covariance(kDown, kDown) / 16 + 1;
    const double xy = both.covariance(kAcross, kDown) / 16;
    const double xd = both.covariance(kAcross, kDifference) / 4;
    const double yd = both.covariance(kDown, kDifference) / 4;
    const double dx = (xy * yd - yy * xd) / (xx * yy - xy * xy);
    const double dy = (xy * xd - xx * yd) / (xx * yy - xy * xy);
    const double before = both.covariance(kDifference, kDifference);
    const double contrast = (both.covariance(kSum, kSum) + before) / 2 + 2 * kNoise * kNoise;
    change = std::sqrt(std::max(before + dx * xd + dy * yd, 0.0) / contrast);
    x += pixel * std::clamp(dx, -kLongestStep, kLongestStep);
    y += pixel * std::clamp(dy, -kLongestStep, kLongestStep);
    if (dx * dx + dy * dy < kLastStep * kLastStep) break;
  }
  for (int field = 0; field < kYaw && change < kUnlike; field += 2) {
    head[field] += float(x);
    head[field + 1] += float(y);
  }
  return float(change);
}

} // namespace edgevision
