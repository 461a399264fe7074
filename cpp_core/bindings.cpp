// The core as Python sees it; edgevision/_core.pyi documents the calls.
#include "arrays.h" // first, since Python.h has to come before the standard headers

#include <chrono>
#include <mutex>

#include "reader.h"

namespace edgevision {
namespace {

using namespace pybind11::literals;

template <typename Value> Array<Value> row_in(py::handle argument, int count) {
  auto array = borrow<Array<Value>>(argument);
  require_shape(array, {count}, "an array needs a value for each head or stage");
  return array;
}

// Made by NumPy, since pybind11's constructors put the shape on the heap.
py::object table_of(const float* values, size_t rows, size_t columns) {
  const py::object empty = py::module_::import("numpy").attr("empty");
  py::object table = empty(py::make_tuple(rows, columns), py::dtype::of<float>());
  std::copy_n(values, rows * columns, borrow<Array<float>>(table).mutable_data());
  return table;
}

// A reader, with the pixels that it borrows kept alive, and a lock in place of the GIL.
class SharedReader {
public:
  void show(py::handle picture) {
    const auto frame = borrow<py::array_t<uint8_t, 0>>(picture);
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

  void run(const py::object& chain, py::handle rows, py::handle images, bool plain,
           py::handle seconds) {
    auto heads = borrow<Array<float>>(rows);
    const int count = count_heads(heads);
    const py::tuple held(chain); // keeps the stages alive without the GIL
    thread_local std::vector<const Stage*> stages;
    stages.clear();
    for (const py::handle stage : held) {
      require(py::isinstance<Stage>(stage), "a stage is not a Stage");
      stages.push_back(stage.cast<const Stage*>());
    }
    const int32_t* image_of = images.is_none() ? nullptr : row_in<int32_t>(images, count).data();
    double* spent =
        seconds.is_none() ? nullptr : row_in<double>(seconds, int(stages.size())).mutable_data();
    auto* first = reinterpret_cast<Head*>(heads.mutable_data());
    unlocked([&] {
      for (size_t i = 0; i < stages.size(); ++i) {
        const auto start = std::chrono::steady_clock::now();
        reader.run(*stages[i], first, image_of, count, plain);
        const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
        if (spent != nullptr) spent[i] += taken.count();
      }
    });
  }

  py::object scan(const Stage& stage, py::handle rows, float haste) {
    const auto windows = borrow<Array<float>>(rows);
    require_shape(windows, {kAny, 6}, "windows need a row of six numbers each");
    thread_local std::vector<Proposal> found;
    found.clear();
    unlocked([&] {
      const auto* first = reinterpret_cast<const Window*>(windows.data());
      for (int i = 0; i < windows.shape(0); ++i) reader.scan(stage, first[i], haste, i, found);
    });
    return table_of(reinterpret_cast<const float*>(found.data()), found.size(), 5);
  }

  void glimpse(py::handle rows, py::handle bytes) {
    const auto heads = borrow<Array<float>>(rows);
    auto* glimpses = reinterpret_cast<Glimpse*>(glimpses_of(heads, bytes).mutable_data());
    const int count = count_heads(heads);
    unlocked([&] {
      for (int i = 0; i < count; ++i) reader.glimpse(heads_in(heads)[i], glimpses[i]);
    });
  }

  void follow(py::handle rows, py::handle bytes, py::handle changes) {
    auto heads = borrow<Array<float>>(rows);
    const auto* glimpses = reinterpret_cast<const Glimpse*>(glimpses_of(heads, bytes).data());
    const int count = count_heads(heads);
    auto* first = reinterpret_cast<Head*>(heads.mutable_data());
    auto* out = row_in<float>(changes, count).mutable_data();
    unlocked([&] {
      for (int i = 0; i < count; ++i) out[i] = reader.follow(glimpses[i], first[i]);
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
  static Array<uint8_t> glimpses_of(const Array<float>& heads, py::handle bytes) {
    auto glimpses = borrow<Array<uint8_t>>(bytes);
    require_shape(glimpses, {count_heads(heads), sizeof(Glimpse)}, "each head needs its glimpse");
    return glimpses;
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

py::list best_apart(py::handle rows, float reach, float ratio) {
  const auto heads = borrow<Array<float>>(rows);
  thread_local std::vector<Proposal> proposals;
  proposals.clear();
  for (int i = 0; i < count_heads(heads); ++i) {
    const Head& head = heads_in(heads)[i];
    if (std::isnan(head[kHeadX] + head[kHeadY] + head[kHeadSize] + head[kHeadOdds])) continue;
    proposals.push_back({head[kHeadX], head[kHeadY], head[kHeadSize], head[kHeadOdds], float(i)});
  }
  suppress(proposals, reach, ratio);
  const py::list kept(proposals.size());
  for (size_t i = 0; i < proposals.size(); ++i) kept[i] = int(proposals[i].window);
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
      .def("show", &SharedReader::show, "frame"_a)
      .def("show_stack", &SharedReader::show_stack, "stack"_a.noconvert())
      .def("run", &SharedReader::run, "stages"_a, "heads"_a, "image_of"_a = py::none(),
           "plain"_a = false, "seconds"_a = py::none())
      .def("scan", &SharedReader::scan, "stage"_a, "windows"_a, "haste"_a = 0.0F)
      .def("glimpse", &SharedReader::glimpse, "heads"_a, "glimpses"_a)
      .def("follow", &SharedReader::follow, "heads"_a, "glimpses"_a, "changes"_a)
      .def("sample", &SharedReader::sample, "stage"_a, "heads"_a.noconvert(),
           "image_of"_a.noconvert(), "patch_of"_a.noconvert(), "out"_a.noconvert());
  module.def("best_apart", &best_apart, "heads"_a, "reach"_a, "ratio"_a);
  bind_training(module);
}

} // namespace edgevision
