// A model's stages as Python sees them; edgevision/_core.pyi documents the calls.
#include "arrays.h" // first, since Python.h has to come before the standard headers

#include <map>
#include <string>

#include "stage.h"

namespace edgevision {
namespace {

using namespace pybind11::literals;

using Ranges = std::vector<std::tuple<int, float, float>>;

Branch make_branch(const Ranges& under, const Array<int32_t>& tests, const Array<int32_t>& children,
                   const Array<int8_t>& leaves, int trees, const std::vector<float>& step,
                   const std::vector<float>& bias) {
  Branch branch;
  for (const auto& [field, low, high] : under) branch.under.push_back({field, low, high});
  Forest& forest = branch.forest;
  if (children.size() == 0) {
    require_shape(tests, {trees, kAny, 3}, "oblivious tests are trees by levels by three");
    forest.depth = int(tests.shape(1));
  } else {
    require_shape(tests, {kAny, 3}, "ordinary tests are nodes by three");
  }
  const auto* first = reinterpret_cast<const Test*>(tests.data());
  forest.tests.assign(first, first + tests.size() / 3);
  forest.children = copy_of(children);
  forest.leaves = copy_of(leaves);
  forest.trees = trees;
  forest.outputs = int(step.size());
  forest.step = step;
  forest.bias = bias;
  return branch;
}

Stage make_stage(int anchor, int unit, float span, bool upright, bool mirror, int size, int patch,
                 const std::vector<Cell>& patches, const std::vector<Rectangle>& rectangles,
                 const std::string& vote, const std::vector<int>& fields,
                 const std::vector<float>& keep, const std::vector<float>& gain,
                 const std::vector<float>& settings, int neighbours,
                 const std::vector<Branch>& branches, const std::vector<int16_t>& floors,
                 const std::vector<std::vector<float>>& kernels, int bins) {
  const std::map<std::string, Vote> votes = {{"mean", Vote::kMean},
                                             {"class", Vote::kClass},
                                             {"mode", Vote::kMode},
                                             {"contour", Vote::kContour},
                                             {"either", Vote::kEither}};
  require(votes.count(vote) != 0, "a stage has an unknown vote");
  Stage stage;
  stage.framing = {anchor, unit, span, upright, mirror};
  stage.size = size;
  stage.patch = patch;
  stage.patches = patches;
  stage.rectangles = rectangles;
  stage.filters = {kernels, bins};
  stage.vote = votes.at(vote);
  stage.fields = fields;
  stage.keep = keep;
  stage.gain = gain;
  stage.settings = settings;
  stage.neighbours = neighbours;
  stage.branches = branches;
  stage.floors = floors;
  stage.prepare();
  return stage;
}

Array<float> in_view(const Stage& stage, const Array<float>& heads, const Array<float>& values) {
  const int count = count_heads(heads);
  require(count_heads(values) == count, "each head needs its values");
  Array<float> local({count, int(kFields)});
  float* out = local.mutable_data();
  const py::gil_scoped_release release;
  for (int i = 0; i < count; ++i) {
    const View view(heads_in(heads)[i], stage.framing);
    for (int field = 0; field < kFields; ++field) *out++ = view.read(heads_in(values)[i], field);
  }
  return local;
}

} // namespace

void bind_stages(py::module_& module) {
  py::class_<Branch>(module, "Branch")
      .def(py::init(&make_branch), "under"_a, "tests"_a.noconvert(), "children"_a.noconvert(),
           "leaves"_a.noconvert(), "trees"_a, "step"_a, "bias"_a);
  py::class_<Stage>(module, "Stage")
      .def(py::init(&make_stage), "anchor"_a, "unit"_a, "span"_a, "upright"_a, "mirror"_a, "size"_a,
           "patch"_a, "patches"_a, "rectangles"_a, "vote"_a, "fields"_a, "keep"_a, "gain"_a,
           "settings"_a, "neighbours"_a, "branches"_a, "floors"_a, "kernels"_a = py::tuple(),
           "bins"_a = 0)
      .def_property_readonly("channels", &Stage::channels)
      .def_property_readonly("features", &Stage::patch_features)
      .def_property_readonly("centres",
                             [](const Stage& stage) {
                               std::vector<std::array<float, 2>> centres(stage.patches.size());
                               for (size_t i = 0; i < centres.size(); ++i) {
                                 centres[i] = stage.centre(int(i));
                               }
                               return centres;
                             })
      .def("in_view", &in_view, "heads"_a.noconvert(), "values"_a.noconvert());
}

} // namespace edgevision
