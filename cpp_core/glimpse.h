// Follows a head from frame to frame by a thumbnail of it, for a small part of a forest's cost.
#pragma once

#include <array>
#include <cstdint>

#include "head.h"
#include "picture.h"

namespace edgevision {

constexpr int kGlimpseSide = 16; // pixels

using Glimpse = std::array<uint8_t, size_t(kGlimpseSide) * kGlimpseSide>;

// The middle of the head, with little of what is behind it. Black for a head with no place.
void take_glimpse(Picture& picture, Crop& crop, const Head& head, Glimpse& glimpse);

// Moves all of the head's points to where the picture is most like `earlier`, and returns how much
// it still differs: 0 for the same picture, about 1 for an unrelated one, NaN for no head.
float follow_glimpse(Picture& picture, Crop& crop, const Glimpse& earlier, Head& head);

} // namespace edgevision
