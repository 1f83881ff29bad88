#include <assay/schema.h>

#include <utility>
#include <vector>

#include "framework/support/text.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/norms/moments.h"
#include "reference/norms/norm_operands.h"
#include "reference/operands.h"
#include "reference/sums.h"

namespace assay {
namespace {

// x[N, ..., C] as one row for each group of each image. A row runs through the group's channels at
// one position, then through those at the next.
struct ChannelGroups {
  ChannelGroups(const Shape& x, const Params& params)
      : images(x.front()),
        positions(element_count(std::span(x).subspan(1, x.size() - 2))),
        groups(params.integer("groups")),
        width(x.back() / groups) {}

  int64_t images;
  int64_t positions;
  int64_t groups;
  int64_t width;  // the channels of one group

  int64_t length() const { return positions * width; }
  int64_t row_of(int64_t index) const {
    return index / (groups * length()) * groups + index / width % groups;
  }
  int64_t index(int64_t row, int64_t i) const {
    const int64_t pixel = row / groups * positions + i / width;
    return (pixel * groups + row % groups) * width + i % width;
  }
};

void resolve_group_norm(Signature& signature) {
  const TensorType& x = signature.inputs[0];
  require_min_rank(x, "x", 2);
  require_range(signature.params, "groups", 1, INT32_MAX);
  const int64_t groups = signature.params.integer("groups");
  if (x.shape.back() % groups != 0) {
    refuse("groups={} does not divide x's {} channels", groups, x.shape.back());
  }
  resolve_norm(signature, /*gamma=*/1, x.rank() - 1);
}

Oracle group_norm(const Call& call) {
  struct Kept {
    int64_t row = -1;
    Moments moments = {};
  };
  const ChannelGroups layout(call.inputs[0].shape(), call.params);
  // Rising indices visit all the groups of one image in turn.
  return [=, epsilon = call.params.real("epsilon"), of_group = std::vector<Kept>()](
             size_t, int64_t index) mutable {
    const Tensor& x = call.inputs[0];
    const int64_t row = layout.row_of(index);
    of_group.resize(layout.groups);
    Kept& kept = of_group[row % layout.groups];
    if (kept.row != row) {
      const auto element = [&](int64_t i) { return x.real(layout.index(row, i)); };
      kept = {row, moments_of(layout.length(), element, Centre::mean, call.arithmetic)};
    }
    const auto [gamma, beta] = weights_at(call.inputs.subspan(1), index);
    return normalized({x.real(index)}, kept.moments, epsilon, gamma, beta, call.arithmetic);
  };
}

// The turns of a norm over whole rows, with each row then spread over its group.
Sums group_sums(const Signature& signature) {
  const ChannelGroups layout(signature.inputs[0].shape, signature.params);
  const Rows rows({checked_multiply(layout.images, layout.groups), layout.length()}, 1);
  Sums sums = square_sums(rows);
  sums.fill = [=, fill_whole_rows = sums.fill](std::span<Tensor> inputs, const Turn& turn) {
    fill_whole_rows(inputs, turn);
    const Tensor by_row = std::exchange(inputs[0], Tensor(inputs[0].type()));
    for (int64_t i = 0; i < by_row.size(); ++i) {
      inputs[0].set_integer(layout.index(rows.row_of(i), rows.position_of(i)), by_row.integer(i));
    }
  };
  return sums;
}

void thin_groups(Tensor& x, const Signature& signature, Fill fill, Random& random) {
  const int64_t length = ChannelGroups(x.shape(), signature.params).length();
  thin_specials(x, fill, static_cast<double>(length), random);
}

}  // namespace

void add_group_norm_op(Catalogue& catalogue) {
  catalogue.add({
      .name = "group_norm",
      .summary = "Normalizes each group of neighbouring channels in each image of x[N, ..., C], "
                 "then scales and shifts each channel.",
      .inputs = {{.name = "x", .adjust = thin_groups}, norm_weight("gamma"), norm_weight("beta")},
      .params = {integer_param("groups", required, "how many there are; it divides C"),
                 epsilon_param()},
      .example = "group_norm f32:2x5x7x6 f32:6 f32:6 groups=2",
      .fills = norm_fills(),
      .resolve = resolve_group_norm,
      .oracle = group_norm,
      .cost = cost_per_input(8),
      .family = "normalization",
      .bound = "That of layer_norm, where a row is all the elements of one group in one image.",
      .benchmarks = {"group_norm {dtype}:1x32x32x320 {dtype}:320 {dtype}:320 groups=32"},
      .draw = draw_group_norm,
      .contract_words = norm_words({RoundingPoint::normalized, RoundingPoint::weighted},
                                   /*accumulator=*/true),
      .sums = group_sums,
  });
}

}  // namespace assay
