#include "reference/draws/draws.h"

#include "reference/draws/draws.h"

namespace assay {
namespace {

struct RotatedHeads {
  Shape x;
  int64_t pairs;
  Shape positions;
};

RotatedHeads draw_heads(Draw& draw) {
  constexpr int64_t any = 0;
  int64_t pairs = draw.one_of("usual pairs", {32, 64, 64, 16, 8, 40, 48, 128, any, any, any, any});
  if (pairs == any) pairs = draw.size("pairs");
  int64_t copied = 0;
  if (draw.one_in("partial", 4)) {
    const int64_t times_as_many = draw.one_of("share copied", {1, 3, any, any});
    copied = times_as_many == any ? draw.size("copied") : times_as_many * 2 * pairs;
  }
  const int64_t batches = draw.size("batches", Extent::batch);
  const int64_t tokens = draw.one_in("one token", 4) ? 1 : draw.size("tokens");
  const bool batches_share = draw.one_in("batches share positions", 5);
  return {.x = {batches, draw.size("heads"), tokens, 2 * pairs + copied},
          .pairs = pairs,
          .positions = {batches_share ? 1 : batches, tokens}};
}

void add_residual(Draw& draw) {
  std::vector<Shape>& inputs = draw.outline.inputs;
  inputs.insert(inputs.begin() + 1, Shape(inputs[0]));
}

}  // namespace

void draw_rope(Draw& draw) {
  const RotatedHeads heads = draw_heads(draw);
  draw.outline.oracle_effort = 3;
  draw.outline.inputs = {heads.x, heads.positions};
  if (draw.one_in("with factors", 2)) draw.outline.inputs.push_back({heads.pairs});
  draw.set("dims", {2 * heads.pairs});
  draw.set_one_of("base", {"", "", "", "500000", "1000000", "150000", "100", "1e8"});
  draw.set_one_of("position_scale", {"", "", "", "", "", "0.25", "0.125", "0.3", "3"});
  draw.set_one_of("gain", {"", "", "", "", "", "1.1386", "1.3466", "0.7"});
}

void draw_rope_table(Draw& draw) {
  const RotatedHeads heads = draw_heads(draw);
  draw.outline.oracle_effort = 2;
  // This is the choice by which assay leaves an optional input out.
  if (draw.one_in("without positions", 3)) {
    const Shape table{heads.positions[0], heads.positions[1], heads.pairs};
    draw.outline.inputs = {heads.x, table, table};
  } else {
    const Shape table{draw.size("rows"), heads.pairs};
    draw.outline.inputs = {heads.x, table, table, heads.positions};
  }
}

void draw_gated_activation(Draw& draw) {
  const Shape gate = draw.shape();
  draw.outline.oracle_effort = 1.5;
  draw.outline.inputs = {gate, gate};
  draw.set_one_of("activation", {"silu", "silu", "silu", "gelu", "gelu_tanh", "relu", "sigmoid"});
  for (const char* param : {"alpha", "limit", "shift"}) draw.outline.params[param] = "";
  if (!draw.one_in("clamped", 4)) return;
  draw.set_one_of("limit", {"7", "7", "10", "0.6", ""});
  draw.set_one_of("shift", {"1", "1", "", "-0.3"});
  if (draw.outline.params["activation"] == "silu") draw.set_one_of("alpha", {"1.702", "", "0.4"});
}

void draw_add_layer_norm(Draw& draw) {
  draw_layer_norm(draw);
  add_residual(draw);
}

void draw_add_rms_norm(Draw& draw) {
  draw_rms_norm(draw);
  add_residual(draw);
}

void draw_group_norm(Draw& draw) {
  Shape x = draw.shape(/*least_rank=*/2);
  const int64_t groups = usual_or_any(draw, "groups", {32, 32, 8, 1, 2, 2, 3, 4, 16}, 40);
  x.back() = groups * draw.size("channels in a group");
  draw.set("groups", {groups});
  draw.outline.oracle_effort = 2;
  draw.outline.inputs = {x, {x.back()}, {x.back()}};
  draw.set_one_of("epsilon", {"", "", "", "1e-6", "1e-12", "0.001", "0.5"});
}

}  // namespace assay
