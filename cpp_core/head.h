// What is known of one head, and the same as seen through a stage's crop.
//
// Every stage reads a head, cuts a crop around it, and overwrites some fields with better values.
// Forests learn and answer in the crop's coordinates (see View), so one forest serves every place,
// size and roll, and both directions of turn.
#pragma once

#include <array>

namespace edgevision {

// In the image: points and sizes are pixels from the top left corner, angles are degrees, and odds
// are natural logarithms. NaN is "not known".
// clang-format off
enum Field {
  kHeadX, kHeadY,       // centre of the whole head, hair included
  kFaceX, kFaceY,       // centre of the face, brow to chin
  kNoseX, kNoseY,
  kMouthX, kMouthY,
  kEyesX, kEyesY,
  kEllipseX, kEllipseY, // centre of the contour
  kYaw, kPitch,         // where the face points; (0, 0) is into the lens, then right and up
  kHeadSize, kFaceSize, // the side of a square of the same area
  kHalfWidth, kHalfHeight, // of the contour
  kRoll,                // tilt of the head's upright axis, clockwise
  kHeadOdds,            // that this is a head
  kFaceOdds,            // that it shows a face whose pose can be read
  kMouthOdds,           // that the mouth can be seen
  kSmileOdds,
  kFields
};

constexpr std::array<const char*, kFields> kFieldNames = {
    "head_x",    "head_y",    "face_x",     "face_y",      "nose_x",    "nose_y",
    "mouth_x",   "mouth_y",   "eyes_x",     "eyes_y",      "ellipse_x", "ellipse_y",
    "yaw",       "pitch",     "head_size",  "face_size",   "half_width", "half_height",
    "roll",      "head_odds", "face_odds",  "mouth_odds",  "smile_odds"};
// clang-format on

using Head = std::array<float, kFields>;

constexpr double kRadians = 3.14159265358979323846 / 180;

// Where a stage's crop lies on a head.
struct Framing {
  int anchor = kHeadX;  // the x field of the point at the crop's centre
  int unit = kHeadSize; // the size field that the crop scales with
  float span = 1;       // the crop's side, in units
  bool upright = false; // undo the head's roll
  bool mirror = false;  // flip the crop so that every face turns to the right
};

// A crop's coordinates: points are in units from its centre, sizes are logarithms of units, and
// angles are as the crop shows them.
struct View {
  View(const Head& head, const Framing& framing);

  // False for a head that an earlier stage left without a place or size.
  [[nodiscard]] bool usable() const;
  [[nodiscard]] float read(const Head& head, int field) const;
  // Writes the field from `local` to `head`. Points and directions are written whole, at their
  // second field.
  void write(const Head& local, int field, Head& head) const;

  double x, y, unit, roll, cos = 1, sin = 0, flip = 1;
};

} // namespace edgevision
