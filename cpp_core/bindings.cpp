// The core as Python sees it; edgevision/_core.pyi documents the calls.
#include <chrono>
#include <mutex>
#include <optional>

#include "arrays.h"
#include "reader.h"

namespace edgevision {
namespace {

using namespace pybind11::literals;

// A reader, with the pixels that it borrows kept alive, and a lock in place of the GIL.
class SharedReader {
public:
  void show(const py::array_t<uint8_t, 0>& frame) {
    const bool colour = frame.ndim() == 3;
    require(frame.ndim() == 2 || (colour && frame.shape(2) == 3), "a frame is grey or BGR");
    const int channels = colour ? 3 : 1;
    require((frame.shape(1) == 1 || frame.strides(1) == channels) &&
                (!colour || frame.strides(2) == 1),
            "a frame's pixels must be adjacent within each row");
    hold(frame, image(frame, 0, channels), 1, 0);
  }

  void show_stack(const Array<uint8_t>& stack) {
    require_shape(stack, {kAny, kAny, kAny}, "a stack is grey images of one size");
    hold(stack, image(stack, 1, 1), int(stack.shape(0)), stack.strides(0));
  }

  std::vector<double> run(const std::vector<const Stage*>& stages, Array<float>& heads,
                          const std::optional<Array<int32_t>>& image_of, bool plain) {
    const int count = count_heads(heads);
    if (image_of) require_shape(*image_of, {count}, "each head needs its image");
    for (const Stage* stage : stages) require(stage != nullptr, "a stage is None");
    auto* rows = reinterpret_cast<Head*>(heads.mutable_data());
    std::vector<double> seconds;
    unlocked([&] {
      for (const Stage* stage : stages) {
        const auto start = std::chrono::steady_clock::now();
        reader.run(*stage, rows, image_of ? image_of->data() : nullptr, count, plain);
        seconds.push_back(
            std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
      }
    });
    return seconds;
  }

  Array<float> scan(const Stage& stage, const Array<float>& windows) {
    require_shape(windows, {kAny, 6}, "windows need a row of six numbers each");
    std::vector<Proposal> found;
    unlocked([&] {
      const auto* rows = reinterpret_cast<const Window*>(windows.data());
      for (int i = 0; i < windows.shape(0); ++i) reader.scan(stage, rows[i], i, found);
    });
    return Array<float>({py::ssize_t(found.size()), py::ssize_t(5)},
                        reinterpret_cast<const float*>(found.data()));
  }

  void glimpse(const Array<float>& heads, Array<uint8_t>& glimpses) {
    const int count = count_glimpsed(heads, glimpses);
    auto* out = reinterpret_cast<Glimpse*>(glimpses.mutable_data());
    unlocked([&] {
      for (int i = 0; i < count; ++i) reader.glimpse(heads_in(heads)[i], out[i]);
    });
  }

  void follow(Array<float>& heads, const Array<uint8_t>& glimpses, Array<float>& changes) {
    const int count = count_glimpsed(heads, glimpses);
    require_shape(changes, {count}, "each head needs room for its change");
    auto* rows = reinterpret_cast<Head*>(heads.mutable_data());
    const auto* earlier = reinterpret_cast<const Glimpse*>(glimpses.data());
    float* out = changes.mutable_data();
    unlocked([&] {
      for (int i = 0; i < count; ++i) out[i] = reader.follow(earlier[i], rows[i]);
    });
  }

  void sample(const Stage& stage, const Array<float>& heads, const Array<int32_t>& image_of,
              const Array<int32_t>& patch_of, py::array_t<uint8_t, 0>& out) {
    const int count = count_heads(heads);
    require_shape(image_of, {count}, "each head needs its image");
    require_shape(patch_of, {count}, "each head needs its patch");
    require_shape(out, {stage.patch_features(), count}, "samples are features by heads");
    require(count < 2 || out.strides(1) == 1, "a feature's samples must be adjacent");
    uint8_t* bytes = out.mutable_data();
    unlocked([&] {
      reader.sample(stage, heads_in(heads), image_of.data(), patch_of.data(), count, bytes,
                    out.strides(0));
    });
  }

private:
  static int count_glimpsed(const Array<float>& heads, const Array<uint8_t>& glimpses) {
    require_shape(glimpses, {count_heads(heads), sizeof(Glimpse)}, "each head needs its glimpse");
    return count_heads(heads);
  }

  static Image image(const py::array& array, int axis, int channels) {
    const py::ssize_t height = array.shape(axis), width = array.shape(axis + 1);
    require(width > 0 && height > 0 && width <= kLargestSide && height <= kLargestSide,
            "an image's sides are from 1 to 16384 pixels");
    return {static_cast<const uint8_t*>(array.data()), int(width), int(height), channels,
            array.strides(axis)};
  }

  void hold(const py::array& array, const Image& first, int count, ptrdiff_t spacing) {
    const std::scoped_lock lock(busy);
    reader.show(first, count, spacing);
    pixels = array;
  }

  template <typename Work> void unlocked(Work work) {
    const py::gil_scoped_release release;
    const std::scoped_lock lock(busy);
    work();
  }

  Reader reader;
  py::object pixels;
  std::mutex busy;
};

std::vector<int> best_apart(const Array<float>& heads, float reach, float ratio) {
  std::vector<Proposal> proposals;
  for (int i = 0; i < count_heads(heads); ++i) {
    const Head& head = heads_in(heads)[i];
    if (std::isnan(head[kHeadX] + head[kHeadY] + head[kHeadSize] + head[kHeadOdds])) continue;
    proposals.push_back({head[kHeadX], head[kHeadY], head[kHeadSize], head[kHeadOdds], float(i)});
  }
  suppress(proposals, reach, ratio);
  std::vector<int> kept;
  kept.reserve(proposals.size());
  for (const Proposal& proposal : proposals) kept.push_back(int(proposal.window));
  return kept;
}

} // namespace

PYBIND11_MODULE(_core, module) {
  module.attr("FIELDS") = kFieldNames;
  module.attr("CHANNELS") = kChannels;
  module.attr("TREES_PER_FLOOR") = kTreesPerFloor;
  module.attr("LARGEST_SIDE") = kLargestSide;
  module.attr("GLIMPSE_BYTES") = sizeof(Glimpse);
  bind_stages(module);
  py::class_<SharedReader>(module, "Reader")
      .def(py::init())
      .def("show", &SharedReader::show, "frame"_a.noconvert())
      .def("show_stack", &SharedReader::show_stack, "stack"_a.noconvert())
      .def("run", &SharedReader::run, "stages"_a, "heads"_a.noconvert(),
           "image_of"_a.noconvert() = py::none(), "plain"_a = false)
      .def("scan", &SharedReader::scan, "stage"_a, "windows"_a.noconvert())
      .def("glimpse", &SharedReader::glimpse, "heads"_a.noconvert(), "glimpses"_a.noconvert())
      .def("follow", &SharedReader::follow, "heads"_a.noconvert(), "glimpses"_a.noconvert(),
           "changes"_a.noconvert())
      .def("sample", &SharedReader::sample, "stage"_a, "heads"_a.noconvert(),
           "image_of"_a.noconvert(), "patch_of"_a.noconvert(), "out"_a.noconvert());
  module.def("best_apart", &best_apart, "heads"_a.noconvert(), "reach"_a, "ratio"_a);
  bind_training(module);
}

} // namespace edgevision
