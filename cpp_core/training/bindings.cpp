// The trainer's hot loops as Python sees them; edgevision/_core.pyi documents the calls.
#include "arrays.h" // first, since Python.h has to come before the standard headers

#include <algorithm>
#include <optional>

#include "training/booster.h"
#include "training/grower.h"

namespace edgevision {
namespace {

using namespace pybind11::literals;

Samples samples_of(const Array<uint8_t>& features, const Array<float>& targets,
                   const Array<float>& weights) {
  require_shape(features, {kAny, kAny}, "features are features by samples");
  const py::ssize_t count = features.shape(1);
  require_shape(targets, {kAny, count}, "targets are outputs by samples");
  require_shape(weights, {count}, "each sample needs its weight");
  require(targets.shape(0) > 0 && targets.shape(0) <= kMostOutputs, "no outputs, or too many");
  return {features.data(), targets.data(),         weights.data(),
          int(count),      int(features.shape(0)), int(targets.shape(0))};
}

Booster make_booster(const Array<uint8_t>& features, const Array<float>& targets,
                     const Array<float>& weights, const Array<float>& start,
                     const std::vector<bool>& logistic, int depth, float ridge, uint64_t seed) {
  const Samples samples = samples_of(features, targets, weights);
  require_shape(start, {samples.outputs, samples.count}, "the start is outputs by samples");
  return {samples, logistic, start.data(), depth, ridge, seed};
}

void grow(Booster& booster, const Array<int32_t>& pairs, int window, int judges, float rate) {
  require_shape(pairs, {kAny, kAny, 2}, "candidates are trees by candidates by two");
  const py::gil_scoped_release release;
  for (py::ssize_t tree = 0; tree < pairs.shape(0); ++tree) {
    booster.grow(pairs.data() + tree * pairs.shape(1) * 2, int(pairs.shape(1)), window, judges,
                 rate);
  }
}

void refit(Booster& booster, float rate, const std::optional<std::vector<float>>& steps) {
  require(!steps || steps->size() == size_t(booster.samples.outputs), "each output needs a step");
  const py::gil_scoped_release release;
  booster.refit(rate, steps ? steps->data() : nullptr);
}

int trees_of(const Booster& booster) { return int(booster.tests.size()) / booster.depth; }

using Terms = std::vector<std::pair<Array<int8_t>, Array<float>>>;

py::tuple grow_ordinary(const Array<uint8_t>& features, const Array<int64_t>& starts,
                        const Array<float>& weights, const Terms& terms,
                        const Array<int32_t>& pairs, int depth, int leaf, int judges,
                        uint64_t seed) {
  require_shape(features, {kAny, kAny}, "features are features by crops");
  require_shape(starts, {kAny}, "each run has one start");
  require_shape(weights, {starts.size() * kLanes}, "each patch needs its weight");
  require_shape(pairs, {kAny, 2}, "candidates are pairs of features");
  require(starts.size() > 0, "a tree needs patches");
  require(pairs.size() > 0 && pairs.shape(0) % 64 == 0, "candidates come in multiples of 64");
  require(depth > 0 && depth <= 32 && leaf > 0 && leaf < 1 << 20 && judges > 1,
          "a tree's depth, leaf or judges are out of range");
  const auto [least_row, most_row] = std::minmax_element(pairs.data(), pairs.data() + pairs.size());
  const auto [first, last] = std::minmax_element(starts.data(), starts.data() + starts.size());
  require(*least_row >= 0 && *first >= 0 &&
              *last <= features.size() - kLanes - *most_row * features.shape(1),
          "a candidate is out of range");
  Bag bag = {features.data(),     features.shape(1), starts.data(),
             int(weights.size()), weights.data(),    {}};
  for (const auto& [classes, values] : terms) {
    require_shape(classes, {weights.size()}, "each patch needs its class");
    require_shape(values, {kAny, weights.size()}, "values are values by patches");
    bag.terms.push_back({classes.data(), values.data(), int(values.shape(0))});
  }
  Tree tree;
  {
    const py::gil_scoped_release release;
    tree = grow_tree(bag, pairs.data(), int(pairs.shape(0)), {depth, leaf, judges, seed});
  }
  const auto nodes = py::ssize_t(tree.tests.size());
  return py::make_tuple(
      Array<int32_t>({nodes, py::ssize_t(3)}, reinterpret_cast<const int32_t*>(tree.tests.data())),
      Array<int32_t>(2 * nodes, tree.children.data()),
      Array<int32_t>(weights.size(), tree.leaf_of.data()));
}

} // namespace

void bind_training(py::module_& module) {
  module.def("grow_tree", &grow_ordinary, "features"_a.noconvert(), "starts"_a.noconvert(),
             "weights"_a.noconvert(), "terms"_a.noconvert(), "pairs"_a.noconvert(), "depth"_a,
             "leaf"_a, "judges"_a, "seed"_a);
  py::class_<Booster>(module, "Booster")
      .def(py::init(&make_booster), "features"_a.noconvert(), "targets"_a.noconvert(),
           "weights"_a.noconvert(), "start"_a.noconvert(), "logistic"_a, "depth"_a, "ridge"_a,
           "seed"_a, py::keep_alive<1, 2>(), py::keep_alive<1, 3>(), py::keep_alive<1, 4>())
      .def("grow", &grow, "pairs"_a.noconvert(), "window"_a, "judges"_a, "rate"_a)
      .def("refit", &refit, "rate"_a, "steps"_a = py::none())
      .def_property_readonly("tests",
                             [](const Booster& b) {
                               return Array<int32_t>(
                                   {trees_of(b), b.depth, 3},
                                   reinterpret_cast<const int32_t*>(b.tests.data()));
                             })
      .def_property_readonly("leaves",
                             [](const Booster& b) {
                               return Array<float>({trees_of(b), b.samples.outputs, 1 << b.depth},
                                                   b.leaves.data());
                             })
      .def_property_readonly("answers", [](const Booster& b) {
        return Array<float>({b.samples.outputs, b.samples.count}, b.answers.data());
      });
}

} // namespace edgevision
