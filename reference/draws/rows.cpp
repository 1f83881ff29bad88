#include <algorithm>

#include "reference/draws/draws.h"

namespace assay {
namespace {

int draw_along_axis(Draw& draw) {
  const Shape x = draw.shape(/*least_rank=*/1);
  draw.outline.inputs = {x};
  return draw.axis(static_cast<int>(x.size()));
}

void add_weights(Draw& draw, int first_axis, int weights) {
  std::vector<Shape>& inputs = draw.outline.inputs;
  const Shape weight(inputs[0].begin() + first_axis, inputs[0].end());
  inputs.insert(inputs.end(), weights, weight);
  draw.outline.oracle_effort = 1.5;
  draw.set_one_of("epsilon", {"", "", "", "1e-6", "1e-12", "0.001", "0.5"});
}

void draw_channel_norm(Draw& draw, int least_rank, int weights) {
  const Shape x = draw.shape(least_rank);
  draw.outline.inputs = {x};
  add_weights(draw, static_cast<int>(x.size()) - 1, weights);
}

}  // namespace

void draw_softmax(Draw& draw) {
  draw.outline.oracle_effort = 2.5;
  draw_along_axis(draw);
  draw.set_one_of("beta", {"", "", "", "", "", "", "", "0.125", "0.3", "0.5", "2", "12", "-2"});
}

void draw_arg_extreme(Draw& draw) { draw_along_axis(draw); }

void draw_top_k(Draw& draw) {
  draw.outline.oracle_effort = 1.5;
  constexpr int64_t any = 0;
  const int axis = draw_along_axis(draw);
  int64_t kept =
      draw.one_of("usual k", {5, 1, 1, 2, 4, 8, 10, 40, 50, 100, any, any, any, any, any});
  if (kept == any) kept = draw.size("k");
  draw.set("k", {std::min(kept, draw.outline.inputs[0][axis])});
  draw.outline.may_widen = false;
}

void draw_layer_norm(Draw& draw) { add_weights(draw, draw_along_axis(draw), /*weights=*/2); }
void draw_rms_norm(Draw& draw) { add_weights(draw, draw_along_axis(draw), /*weights=*/1); }
void draw_instance_norm(Draw& draw) { draw_channel_norm(draw, /*least_rank=*/3, /*weights=*/2); }
void draw_batch_norm(Draw& draw) { draw_channel_norm(draw, /*least_rank=*/1, /*weights=*/4); }

void draw_l2_normalize(Draw& draw) {
  draw_along_axis(draw);
  draw.set_one_of("epsilon", {"", "", "", "1e-6", "0.003", "0.5", "3"});
}

void draw_lrn(Draw& draw) {
  draw.outline.oracle_effort = 2;
  draw.outline.inputs = {draw.shape(/*least_rank=*/1)};
  draw.set("size", {usual_or_any(draw, "size", {5, 5, 5, 3, 3, 1, 2, 4, 7, 9, 11, 16, 33}, 20)});
  draw.set_one_of("alpha", {"", "0.7", "2", "5"});
  draw.set_one_of("beta", {"", "", "0.5", "1", "1.3"});
  draw.set_one_of("bias", {"", "", "2", "0.1"});
}

void draw_cast(Draw& draw) { draw.outline.inputs = {draw.shape()}; }

void draw_scaled_conversion(Draw& draw) {
  Shape x = draw.shape(/*least_rank=*/is_block(draw.case_dtype) ? 1 : 0);
  if (!x.empty()) x.back() *= draw.block_of(0);
  draw.outline.inputs = {x};
  draw.axis(static_cast<int>(x.size()));
}

}  // namespace assay
