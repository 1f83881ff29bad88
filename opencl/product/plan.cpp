#include "opencl/product/plan.h"

#include <algorithm>

#include "opencl/layer/variants.h"

namespace assay::opencl {
namespace {

int64_t pixels_of(const Operand& operand) {
  return int64_t{operand.images} * operand.height * operand.width;
}

bool copy_fits(const Call& call, const Operand& operand, int32_t channels) {
  const int64_t bytes = operand.matrices * pixels_of(operand) * channels * element_bytes(operand);
  return bytes <= limits_of(call).buffer_bytes;
}

Kernel step_kernel(const Call& call, const std::string& name) {
  return {call, {"product/steps.cl"}, name, {limits_of(call).group_of(128)}};
}

void describe_dense_copy(Operand& operand, int32_t channels) {
  operand.channels = channels;
  if (operand.layout == Layout::along_rows) operand.layout = Layout::along_depth;
  operand.start = 0;
  operand.channel_stride = 1;
  operand.x_stride = operand.channels;
  operand.y_stride = operand.width * operand.x_stride;
  operand.image_stride = operand.height * operand.y_stride;
  operand.matrix_stride = operand.images * operand.image_stride;
}

}  // namespace

void Source::repack(const Call& call, Operand& operand, int32_t channels) {
  original_ = operand;
  chunks_ = narrowed(channels * element_bytes(operand) / 16);
  const int64_t chunks = narrowed(*chunks_ * pixels_of(operand));
  repack_ = step_kernel(call, "repack");
  copy_ = Buffer(call, operand.matrices * chunks * 16);
  if (operand.constant_values != 0) copy(call);
  describe_dense_copy(operand, channels);
}

void Source::close_gaps(const Call& call, Operand& filters) {
  original_ = filters;
  describe_dense_copy(filters, filters.channels);
  repack_ = step_kernel(call, "close_gaps");
  copy_ = Buffer(call, filters.matrices * filters.matrix_stride * element_bytes(filters));
  if (filters.constant_values != 0) copy(call);
}

Address Source::for_run(const Call& call) const {
  if (!repack_) return call.input(input_);
  if (original_.constant_values == 0) copy(call);
  return copy_;
}

void Source::copy(const Call& call) const {
  if (!chunks_) {
    const int64_t elements = original_.matrices * pixels_of(original_) * original_.channels;
    repack_(call, repack_.grid_for(elements), call.input(input_), copy_, original_, elements);
    return;
  }
  const auto pixels = static_cast<int32_t>(pixels_of(original_));
  const int64_t groups_per_matrix = repack_.grid_for(int64_t{*chunks_} * pixels).groups;
  repack_(call, {groups_per_matrix * original_.matrices}, call.input(input_), copy_, original_,
          *chunks_, pixels, static_cast<uint32_t>(groups_per_matrix));
}

Plan::Plan(const Call& call, const Product& product, Repacking repacking)
    : problem_(product.problem), multipliers_(multipliers_of(call)) {
  if (problem_.batches > 1) pairs_ = Buffer(call, product.pairs);
  const bool needs_chunks = repacking.a || repacking.b;
  repacking.b = repacking.b || has_gaps(problem_.b);
  // Where one operand's channels get padded, the other's must match.
  const int64_t chunk = 16 / element_bytes(problem_.a);
  const int32_t channels = narrowed(round_up(problem_.a.channels, chunk));
  if ((repacking.a || repacking.b) && channels != problem_.a.channels) repacking = {true, true};
  const bool copies_fit = (!repacking.a || copy_fits(call, problem_.a, channels)) &&
                          (!repacking.b || copy_fits(call, problem_.b, channels));
  if (copies_fit || needs_chunks) {
    if (repacking.a) a_.repack(call, problem_.a, channels);
    if (repacking.b) b_.repack(call, problem_.b, channels);
  } else {
    b_.close_gaps(call, problem_.b);
  }
  const int64_t taps = int64_t{problem_.b.height} * problem_.b.width;
  problem_.depth = narrowed(taps * problem_.b.channels);
  problem_.patches.channels = Divisor(problem_.a.channels);
}

void Plan::split(const Call& call, int64_t splits, int64_t step) {
  const int64_t depth = std::max(problem_.depth, 1);
  const int64_t sums = int64_t{problem_.batches} * problem_.rows * round_up(problem_.columns, 16);
  const int64_t most_splits = limits_of(call).buffer_bytes / (4 * sums);
  splits = std::max<int64_t>(std::min(splits, most_splits), 1);
  if (is_quantized(problem_)) splits = std::max(splits, divide_up(depth, longest_integer_sum));
  problem_.split_depth = narrowed(round_up(divide_up(depth, splits), step));
  problem_.splits = narrowed(divide_up(depth, problem_.split_depth));
  if (problem_.splits == 1) return;
  narrowed(sums / 4);
  partials_ = Buffer(call, 4 * sums * problem_.splits);
  join_ = step_kernel(call, "join_splits");
}

int64_t Plan::tiles(int64_t rows, int64_t columns) const {
  return narrowed(divide_up(problem_.rows, rows) * divide_up(problem_.columns, columns) *
                  problem_.batches * problem_.splits);
}

bool Plan::worth_specializing(const Call& call) const {
  return opencl::worth_specializing(
      call, 1.0 * problem_.batches * problem_.rows * problem_.columns * problem_.depth);
}

void Plan::join_splits(const Call& call) const {
  const int64_t quads = divide_up(problem_.columns, 4);
  join_(call, join_.grid_for(quads * problem_.rows * problem_.batches), bias_of(call),
        call.output(), multipliers_, partials_, problem_, Divisor(quads), Divisor(problem_.rows));
}

void add_product_kernels(plugin::Plugin& plugin, const plugin::Description& variant,
                         const Prepare& prepare) {
  for (const char* op : {"matmul", "fully_connected", "conv2d", "conv2d_transpose"}) {
    plugin::Description description = variant;
    description.op = op;
    description.name = description.op + "_" + variant.name;
    plugin.add(description, fitted(prepare));
  }
}

}  // namespace assay::opencl
