// NumPy arrays at the core's door. Bindings take them with `noconvert`, so a wrong type or stride
// is an error and never a silent copy.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <initializer_list>
#include <vector>

#include "head.h"
#include "require.h"

namespace edgevision {

namespace py = pybind11;

template <typename Value> using Array = py::array_t<Value, py::array::c_style>;

// For the calls of every frame: pybind11 makes an empty array for each argument that is declared as
// one, so those take a handle.
template <typename Checked> Checked borrow(py::handle argument) {
  if (!Checked::check_(argument)) throw py::type_error("an array has the wrong type or strides");
  return py::reinterpret_borrow<Checked>(argument);
}

constexpr py::ssize_t kAny = -1;

inline void require_shape(const py::array& array, std::initializer_list<py::ssize_t> shape,
                          const char* otherwise) {
  require(size_t(array.ndim()) == shape.size(), otherwise);
  py::ssize_t axis = 0;
  for (const py::ssize_t length : shape) {
    require(array.shape(axis) <= INT32_MAX && (length == kAny || array.shape(axis) == length),
            otherwise);
    ++axis;
  }
}

inline int count_heads(const Array<float>& heads) {
  require_shape(heads, {kAny, kFields}, "heads need a row each and a column for each field");
  return int(heads.shape(0));
}

inline const Head* heads_in(const Array<float>& heads) {
  return reinterpret_cast<const Head*>(heads.data());
}

template <typename Value> std::vector<Value> copy_of(const Array<Value>& array) {
  return {array.data(), array.data() + array.size()};
}

void bind_stages(py::module_& module);
void bind_training(py::module_& module);

} // namespace edgevision
