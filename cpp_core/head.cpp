#include "head.h"

#include <algorithm>
#include <cmath>

// Doubles here round to the same floats under any C library's sine and logarithm.
namespace edgevision {
namespace {

struct Facing {
  double right, down, toward;
};

Facing facing(const Head& head) {
  const double yaw = head[kYaw] * kRadians, pitch = head[kPitch] * kRadians;
  return {std::cos(pitch) * std::sin(yaw), -std::sin(pitch), std::cos(pitch) * std::cos(yaw)};
}

float yaw_of(const Facing& to) { return float(std::atan2(to.right, to.toward) / kRadians); }
float pitch_of(const Facing& to) {
  return float(std::asin(std::clamp(-to.down, -1.0, 1.0)) / kRadians);
}

} // namespace

View::View(const Head& head, const Framing& framing)
    : x(head[framing.anchor]), y(head[framing.anchor + 1]), unit(head[framing.unit]),
      roll(framing.upright ? head[kRoll] : 0) {
  if (framing.upright) {
    cos = std::cos(roll * kRadians);
    sin = std::sin(roll * kRadians);
  }
  if (framing.mirror && read(head, kYaw) < 0) flip = -1;
}

bool View::usable() const { return std::isfinite(x + y + unit + roll) && unit > 0; }

float View::read(const Head& head, int field) const {
  if (field < kYaw) {
    const double dx = (head[field & ~1] - x) / unit, dy = (head[field | 1] - y) / unit;
    return float(field % 2 == 0 ? flip * (dx * cos + dy * sin) : dy * cos - dx * sin);
  }
  if (field <= kPitch) {
    const Facing to = facing(head);
    const Facing seen = {flip * (to.right * cos + to.down * sin), to.down * cos - to.right * sin,
                         to.toward};
    return field == kYaw ? yaw_of(seen) : pitch_of(seen);
  }
  if (field < kRoll) return float(std::log(head[field] / unit));
  return field == kRoll ? float(flip * (head[kRoll] - roll)) : head[field];
}

void View::write(const Head& local, int field, Head& head) const {
  if (field <= kPitch && field % 2 == 0) return;
  if (field < kYaw) {
    const double u = flip * local[field - 1] * unit, v = local[field] * unit;
    head[field - 1] = float(x + u * cos - v * sin);
    head[field] = float(y + u * sin + v * cos);
  } else if (field == kPitch) {
    const Facing seen = facing(local);
    const double right = flip * seen.right;
    const Facing to = {right * cos - seen.down * sin, right * sin + seen.down * cos, seen.toward};
    head[kYaw] = yaw_of(to);
    head[kPitch] = pitch_of(to);
  } else if (field < kRoll) {
    head[field] = float(unit * std::exp(double(local[field])));
  } else {
    head[field] = field == kRoll ? float(roll + flip * local[field]) : local[field];
  }
}

} // namespace edgevision
