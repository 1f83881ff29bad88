// Non-maximum suppression that goes the kernel's way wherever rounding could tip a decision.
#pragma once

#include <assay/op.h>

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "reference/images/boxes.h"

namespace assay {

struct ScoredBox {
  // The score's flat index in its tensor. The lower wins a tie.
  int64_t index;
  // Its bound is 0 until it decays.
  Bounded score;
  Box box;
  // The values of the s32 outputs for this row, such as its class and image.
  std::array<int64_t, 2> labels;
  // Rounding may have removed it.
  bool optional = false;
  // It is in the outputs under test.
  bool seen = false;
};

enum class Below : uint8_t { strictly, or_equal };

// Reads the outputs under test (scores, boxes, labels, count) row by row.
class Witness {
 public:
  explicit Witness(std::span<const Tensor> actual);

  // Removes a candidate if x is below the threshold: gives true if so, and makes it optional if
  // rounding could tip that.
  bool removes(ScoredBox& candidate, const Bounded& x, double threshold, Below relation) const;
  bool is_next(const ScoredBox& candidate) const;
  void advance() { ++row_; }

 private:
  std::span<const Tensor> actual_;
  int64_t rows_ = 0;
  int64_t row_ = 0;
};

struct Suppression {
  enum class Method : uint8_t { hard, linear, gaussian };

  Method method = Method::hard;
  double iou = 0;
  bool plus_one = false;
  double sigma = 1;
  double least_score = -INFINITY;
};

// Takes the best candidate left and weakens the others, up to `limit` times.
std::vector<ScoredBox> suppress(std::vector<ScoredBox> candidates, const Suppression& rule,
                                int64_t limit, Witness& witness);

// scores, boxes, the labels and the count, each valid up to the count.
void append_detection_outputs(Signature& signature, int64_t rows, int labels);
Oracle detections(const Call& call, std::vector<ScoredBox> kept);
// For inputs outside the op's domain, of which it promises nothing.
Oracle undefined_detections();
bool all_finite(std::span<const Tensor> tensors);

}  // namespace assay
