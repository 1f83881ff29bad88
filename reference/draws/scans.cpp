#include <algorithm>
#include <string>

#include "reference/draws/draws.h"

namespace assay {
namespace {

const Shape left_out{0};

int64_t draw_tokens(Draw& draw) { return draw.one_in("one token", 5) ? 1 : draw.size("tokens"); }

// Kernels are often built for each of the sizes that models have.
int64_t draw_head_size(Draw& draw, const std::string& name, std::vector<int64_t> usual) {
  usual.resize(2 * usual.size());
  const int64_t size = draw.one_of("usual " + name, usual);
  return size > 0 ? size : draw.size(name, Extent::channels);
}

}  // namespace

void draw_cumsum(Draw& draw) {
  draw.outline.oracle_effort = 3;
  draw.outline.inputs = {draw.shape(/*least_rank=*/1)};
  draw.axis(static_cast<int>(draw.outline.inputs[0].size()));
}

void draw_causal_conv(Draw& draw) {
  draw.outline.oracle_effort = 3;
  const int64_t batch = draw.size("batch", Extent::batch);
  const int64_t tokens = draw_tokens(draw);
  const int64_t channels = draw.size("channels", Extent::channels);
  const int64_t taps = usual_or_any(draw, "taps", {4, 4, 4, 4, 3, 2, 1, 5, 9}, 33);
  const Shape bias = draw.one_in("no bias", 3) ? left_out : Shape{channels};
  draw.outline.inputs = {
      {batch, tokens, channels}, {channels, taps}, bias, {batch, taps - 1, channels}};
}

void draw_gated_delta(Draw& draw) {
  const int64_t batch = draw.size("batch", Extent::batch);
  const int64_t tokens = draw_tokens(draw);
  const int64_t key_heads = draw.size("heads", Extent::batch);
  // Several heads share a key and a query, or several queries share a head.
  const int64_t sharing = draw.one_of("heads to a key", {1, 1, 1, 1, 2, 2, 3, -2, -3});
  const int64_t heads = key_heads * std::max<int64_t>(sharing, 1);
  const int64_t query_heads = key_heads * std::max<int64_t>(-sharing, 1);
  const int64_t size = draw_head_size(draw, "size", {128, 64, 32, 16});
  const int64_t value_size =
      draw.one_in("other value size", 3) ? draw.size("value size", Extent::channels) : size;
  const Shape gates{batch, tokens, heads};
  const std::vector<Shape> decays{gates, {batch, tokens, heads, size}, left_out};
  draw.outline.inputs = {{batch, tokens, query_heads, size},
                         {batch, tokens, key_heads, size},
                         {batch, tokens, heads, value_size},
                         decays[draw.one_of("decays", {0, 0, 0, 0, 1, 1, 2})],
                         gates,
                         {batch, heads, size, value_size}};
  draw.set_one_of("scale", {"", "", "", "", "1", "0.25", "-0.7"});
  draw.set_one_of("rule", {"delta", "delta", "delta", "additive"});
  // The oracle follows a chunk's tokens beside the state.
  const auto of_window = static_cast<double>(std::min<int64_t>(tokens, 64));
  const auto narrower = static_cast<double>(std::max<int64_t>(std::min(size, value_size), 1));
  draw.outline.oracle_effort = 2 + of_window / narrower;
}

void draw_ssm_scan(Draw& draw) {
  draw.outline.oracle_effort = 2;
  const int64_t batch = draw.size("batch", Extent::batch);
  const int64_t tokens = draw_tokens(draw);
  const bool is_first_mamba = draw.one_in("a rate for each state", 3);
  const int64_t groups = draw.one_of("groups", {1, 1, 1, 2, 3, 8});
  const int64_t heads =
      groups * draw.size("heads", is_first_mamba ? Extent::channels : Extent::batch);
  const bool is_narrow = is_first_mamba && !draw.one_in("wide heads", 4);
  const int64_t width = is_narrow ? 1 : draw_head_size(draw, "size", {64, 16});
  const int64_t states = draw_head_size(draw, "states", {16, 16, 128, 64});
  const Shape projection{batch, tokens, groups, states};
  draw.outline.inputs = {{batch, tokens, heads, width},
                         {batch, tokens, heads},
                         is_first_mamba ? Shape{heads, states} : Shape{heads},
                         projection,
                         projection,
                         {batch, heads, width, states}};
}

}  // namespace assay
