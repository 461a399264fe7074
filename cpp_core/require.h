#pragma once

#include <stdexcept>

namespace edgevision {

// Checks a value that came from a caller or a model file. Python sees a ValueError.
inline void require(bool holds, const char* otherwise) {
  if (!holds) throw std::invalid_argument(otherwise);
}

} // namespace edgevision
