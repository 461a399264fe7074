// Runs stages on the heads of a frame, 16 heads to a vector.
//
// A reader holds one thread's working memory, which stops growing after the first frames. A head's
// result does not depend on which others share its vector.
#pragma once

#include <cstdint>
#include <vector>

#include "channels.h"
#include "glimpse.h"
#include "picture.h"
#include "stage.h"
#include "voting.h"

namespace edgevision {

// Where to scan: the range of a head's centre, and of its size, in pixels.
struct Window {
  float left, top, right, bottom, smallest, largest;
};

struct Proposal {
  float x, y, size, odds, window;
};

class Reader {
public:
  // One frame, or in training a stack of `count` like images, `spacing` bytes apart.
  void show(const Image& first, int count = 1, ptrdiff_t spacing = 0);
  [[nodiscard]] int images() const { return image_count; }

  // `image_of` gives each head's image, or is null for the first.
  void run(const Stage& stage, Head* heads, const int32_t* image_of, int count, bool plain = false);

  // Slides the stage's patch over a window, and adds the best proposal of each cluster. The
  // floors' odds are raised by `haste` over the square of the size: most where places are most.
  void scan(const Stage& stage, const Window& window, float haste, int index,
            std::vector<Proposal>& found);

  // See glimpse.h.
  void glimpse(const Head& head, Glimpse& out) {
    turn_to(0);
    take_glimpse(picture, crop, head, out);
  }
  float follow(const Glimpse& earlier, Head& head) {
    turn_to(0);
    return follow_glimpse(picture, crop, earlier, head);
  }

  // For training: the features of patch `patch_of[i]` on head i, to out[feature * stride + i].
  void sample(const Stage& stage, const Head* heads, const int32_t* image_of,
              const int32_t* patch_of, int count, uint8_t* out, ptrdiff_t stride);

private:
  void turn_to(int image);
  void compute_lane(const Stage& stage, const View& view, int lane);
  void interleave(const Stage& stage, int lanes);
  void walk(const Stage& stage, const Branch& branch, int first, int end, bool plain);
  void scan_tile(const Stage& stage, double left, double top, double step, int across, int down);

  Image stack;
  int image_count = 0, shown = -1;
  ptrdiff_t image_spacing = 0;
  Picture picture;
  Crop crop;
  Channels channels;
  size_t lane_spacing = 0;
  std::vector<uint8_t> planar; // [lane][feature], or one scanned tile
  std::vector<U8> interleaved; // [feature][lane]
  std::vector<View> views;
  std::vector<std::vector<int>> queues; // the heads that wait for each branch
  std::vector<Answer> answers;
  std::vector<Probe> probes;
  std::vector<int16_t> floors;
  std::vector<Proposal> hits;
};

// Keeps the best of heads that overlap, best first. Heads overlap when their centres are closer
// than `reach` times their mean size and neither is over `ratio` times the other's size.
void suppress(std::vector<Proposal>& proposals, float reach, float ratio);

} // namespace edgevision
