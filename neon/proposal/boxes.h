// Box arithmetic, on four boxes at a time.
#pragma once

#include <vector>

#include "neon/operands.h"
#include "neon/vector/functions.h"

namespace assay::neon {

inline constexpr uint64_t proposal_dtypes = float_dtypes | quantized_dtypes;

// Coordinates, or the deltas dx, dy, dw and dh.
struct FourBoxes {
  float32x4_t x1, y1, x2, y2;
};

// From and to sixteen floats, box after box.
inline FourBoxes load_boxes(const float* boxes) {
  const float32x4x4_t loaded = vld4q_f32(boxes);
  return {loaded.val[0], loaded.val[1], loaded.val[2], loaded.val[3]};
}
inline void store_boxes(float* target, const FourBoxes& boxes) {
  const float32x4x4_t coordinates = {boxes.x1, boxes.y1, boxes.x2, boxes.y2};
  vst4q_f32(target, coordinates);
}

// 1 where a side is x2 - x1 + 1, and otherwise 0.
inline float side_extra(const Call& call) { return call.flag("plus_one") ? 1 : 0; }

// Moves and scales boxes by their deltas, and clips them to their images.
FourBoxes apply_deltas(const FourBoxes& boxes, const FourBoxes& deltas, float32x4_t heights,
                       float32x4_t widths, float extra);

// A list of boxes that one box is compared with.
class BoxList {
 public:
  BoxList(float extra, float iou_threshold) : extra_(extra), threshold_(iou_threshold) {}

  void clear();
  void add(float32x4_t box);
  // The last group is filled up with boxes that overlap nothing.
  size_t group_count() const { return groups_.size(); }

  // The intersection over union of `box` with each box of a group; 0 for an empty union.
  float32x4_t iou(float32x4_t box, size_t group) const {
    const FourBoxes& other = groups_[group];
    const auto side = [&](float32x4_t from, float32x4_t to) { return to - from + extra_; };
    const auto shared = [&](float32x4_t from, float32x4_t to, float low, float high) {
      return vmaxq_f32(side(vmaxq_f32(from, splat(low)), vminq_f32(to, splat(high))), splat(0));
    };
    const float32x4_t both =
        shared(other.x1, other.x2, box[0], box[2]) * shared(other.y1, other.y2, box[1], box[3]);
    const float area = (box[2] - box[0] + extra_) * (box[3] - box[1] + extra_);
    const float32x4_t either = side(other.x1, other.x2) * side(other.y1, other.y2) + area - both;
    return either > 0 ? both / either : splat(0);
  }

  // Whether an IoU is enough to suppress a box.
  uint32x4_t suppresses(float32x4_t iou) const {
    return extra_ > 0 ? vcgtq_f32(iou, splat(threshold_)) : vcgeq_f32(iou, splat(threshold_));
  }

 private:
  float extra_;
  float threshold_;
  std::vector<FourBoxes> groups_;
  int64_t count_ = 0;
};

// The outputs of an op that finds a varying number of boxes: scores, boxes, columns of s32, and
// last the count.
class Detections {
 public:
  // Declines outputs of other dtypes.
  explicit Detections(const Call& call);

  int64_t count() const { return static_cast<int64_t>(scores_.size()); }
  void clear();
  void add(float score, float32x4_t box, std::initializer_list<int32_t> labels);
  void append(const Detections& other);
  // Leaves zeros in the outputs past the count.
  void write(const Call& call) const;

 private:
  std::vector<float> scores_;
  std::vector<float> boxes_;
  std::vector<std::vector<int32_t>> labels_;
};

}  // namespace assay::neon
