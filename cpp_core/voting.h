// From the answers of a stage's patches to fields of the head.
#pragma once

#include <array>

#include "stage.h"

namespace edgevision {

using Answer = std::array<float, kMostOutputs>; // one patch's, by output

// How many outputs the stage's forests must have. Throws if its vote and fields do not agree.
int outputs_for_vote(const Stage& stage);

// `answers` has an entry for each patch, and `scratch` room for as many.
void count_votes(const Stage& stage, const View& view, Answer* answers, Answer* scratch,
                 Head& head);

} // namespace edgevision
