// Pooling, reductions and softmax.
#include "primitive.h"

namespace assay::peers::onednn {
namespace {

// For a result that is a stored input, or a mean of them, or a sum of `terms` of them.
Attributes requantization(const Call& call, int64_t terms = 1) {
  const Tensor x = call.input(0);
  const Tensor y = call.output();
  const double scale = double{x.scale()} / y.scale();
  return then_linear(scale, y.zero_point() - scale * x.zero_point() * static_cast<double>(terms));
}

Primitive pool(const Call& call) {
  require_uniform(call, f32 | q8);
  Algorithm algorithm = Algorithm::pooling_max;
  if (call.op() == "avg_pool2d") algorithm = Algorithm::pooling_avg_exclude_padding;
  if (call.op() == "avg_pool2d" && call.flag("count_include_pad") && has_padding(call)) {
    require(!overhangs(call), "it would count ceil_mode's overhang");
    require(call.input(0).zero_point() == 0, "it pads with a stored 0");
    algorithm = Algorithm::pooling_avg_include_padding;
  }
  if (algorithm == Algorithm::pooling_avg_exclude_padding) {
    const auto dilation = call.integers("dilation");
    require(dilation[0] <= call.input(0).dim(1) && dilation[1] <= call.input(0).dim(2),
            "a dilation beyond the image's size");
  }
  const Layout x = image_layout(call.input(0));
  const Layout y = image_layout(call.output());
  return mapping(
      plan<dnnl::pooling_forward>(
          requantization(call), inference, algorithm, x, y, pair_of(call.integers("stride")),
          pair_of(call.integers("window")), pair_of(call.integers("dilation"), -1),
          pair_of(call.integers("pad")), pair_of(pooling_end_padding(call))),
      x, y);
}

Primitive reduce(const Call& call, Algorithm algorithm) {
  require_uniform(call, f32 | q8);
  const int64_t terms = call.input(0).size() / call.output().size();
  require(terms > 1, "there is nothing to reduce");
  const Layout x = layout_of(call.input(0));
  Dims kept = x.get_dims();
  for (const int64_t axis : call.integers("axes")) kept[axis] = 1;
  const Layout y(kept, x.get_data_type(), Dims{});
  const float power = 2;  // of a sum of squares; the other algorithms ignore it
  return mapping(
      plan<dnnl::reduction>(requantization(call, algorithm == Algorithm::reduction_sum ? terms : 1),
                            algorithm, x, y, power, 0.0F),
      x, y);
}

Primitive softmax(const Call& call) {
  require_uniform(call, f32);
  require(call.real("beta") == 1, "beta");
  const Layout x = layout_of(call.input(0));
  const Algorithm algorithm =
      call.op() == "softmax" ? Algorithm::softmax_accurate : Algorithm::softmax_log;
  return mapping(plan<dnnl::softmax_forward>({}, inference, algorithm, x, x,
                                             static_cast<int>(call.integer("axis"))),
                 x, x);
}

}  // namespace

void add_pooling(Plugin& plugin) {
  add_kernel(plugin, "max_pool2d", f32 | q8, pool);
  add_kernel(plugin, "avg_pool2d", f32 | q8, pool);
  add_kernel(plugin, "softmax", f32, softmax);
  add_kernel(plugin, "log_softmax", f32, softmax);
  const auto add_reduction = [&](const char* op, uint32_t mask, Algorithm algorithm) {
    add_kernel(plugin, op, mask, [=](const Call& call) { return reduce(call, algorithm); });
  };
  add_reduction("reduce_sum", f32 | q8, Algorithm::reduction_sum);
  add_reduction("reduce_mean", f32 | q8, Algorithm::reduction_mean);
  add_reduction("reduce_min", f32 | q8, Algorithm::reduction_min);
  add_reduction("reduce_max", f32 | q8, Algorithm::reduction_max);
  add_reduction("reduce_prod", f32, Algorithm::reduction_mul);
  add_reduction("reduce_sum_square", f32, Algorithm::reduction_norm_lp_power_p_sum);
}

}  // namespace assay::peers::onednn
