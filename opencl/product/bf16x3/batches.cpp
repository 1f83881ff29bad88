#include "opencl/product/bf16x3/batches.h"

#include <algorithm>
#include <cstdlib>

namespace assay::opencl::bf16x3 {
namespace {

// One stage's error, in units of u times the sum of its terms' sizes. See docs/opencl-products.md.
constexpr int64_t stage_error = 30;
constexpr int64_t most_depth = 1 << 28;

int64_t outputs_along(const Patches& patches, int axis) {
  return axis == 0 ? patches.out_height.value : patches.out_width.value;
}

// The fewest taps along an axis that lie in the image, among the outputs that have any.
int64_t fewest_taps(const Problem& problem, int axis) {
  const Patches& patches = problem.patches;
  const int64_t size = axis == 0 ? problem.a.height : problem.a.width;
  const int64_t taps = axis == 0 ? problem.b.height : problem.b.width;
  int64_t fewest = taps;
  for (int64_t output = 0; output < outputs_along(patches, axis); ++output) {
    int64_t inside = 0;
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t place =
          output * patches.stride[axis] - patches.before[axis] + tap * patches.dilation[axis];
      if (0 <= place && place < size) ++inside;
    }
    if (inside > 0) fewest = std::min(fewest, inside);
  }
  return fewest;
}

// A tap on padding is no term, and a sum of K terms may be off by K units.
void require_enough_terms(const Problem& problem) {
  int64_t terms = problem.depth;
  if (problem.a.layout == Layout::patches) {
    terms = fewest_taps(problem, 0) * fewest_taps(problem, 1) * problem.a.channels;
  }
  require(problem.depth == 0 || terms >= stage_error + divide_up(problem.depth, stage_depth),
          "needs sums of over 30 terms, not counting padding");
}

void require_short_offsets(const Operand& operand) {
  narrowed(operand.images * operand.image_stride + operand.channels * operand.channel_stride);
}

// Where no window meets padding sideways, each of its rows is like one pixel of many channels. So
// the patches of a picture with three channels can be read in vectors.
void join_taps_across(Problem& problem) {
  Patches& patches = problem.patches;
  const int64_t reach = (patches.out_width.value - 1) * patches.stride[1] + problem.b.width;
  const bool is_one_run = patches.dilation[1] == 1 && problem.a.x_stride == problem.a.channels;
  const bool is_inside = patches.before[1] == 0 && reach <= problem.a.width;
  if (problem.a.layout != Layout::patches || !is_one_run || !is_inside) return;
  patches.channels = Divisor(int64_t{problem.b.width} * problem.a.channels);
  patches.window_width = Divisor(1);
}

bool reads_in_vectors(const Problem& problem, const Operand& operand) {
  if (operand.layout == Layout::along_rows) return operand.images % 2 == 0;
  if (operand.layout == Layout::along_depth) return operand.channels % 4 == 0;
  const Patches& patches = problem.patches;
  return patches.channels.value % 4 == 0 && patches.stride[1] * operand.x_stride % 4 == 0 &&
         operand.y_stride % 4 == 0;
}

void add_batches(Launch& launch, const Product& product) {
  const Problem& problem = product.problem;
  for (int32_t batch = 0; batch < problem.batches; ++batch) {
    const auto [a_matrix, b_matrix] = product.pairs[batch];
    launch.batches.push_back({.a_start = problem.a.start + a_matrix * problem.a.matrix_stride,
                              .b_start = problem.b.start + b_matrix * problem.b.matrix_stride,
                              .y_start = problem.y.start + batch * problem.y.batch_stride,
                              .window_width = problem.patches.window_width,
                              .channel = batch * problem.y.channels_per_batch,
                              .top = problem.patches.before[0],
                              .left = problem.patches.before[1],
                              .depth = problem.depth});
  }
  // A phase of one tap may be a plain matrix, which patches can describe too.
  if (problem.a.layout == Layout::patches) launch.problem.a = problem.a;
  launch.problem.depth = std::max(launch.problem.depth, problem.depth);
  launch.problem.batches = narrowed(std::ssize(launch.batches));
  launch.a = {static_cast<int64_t>(launch.problem.a.layout),
              reads_in_vectors(launch.problem, launch.problem.a)};
  if (has_gaps(problem.b)) launch.b.layout = spaced_taps;
}

Launch empty_launch(const Problem& problem, bool has_phases) {
  // Whole filters are plain rows, however few their channels.
  const bool has_plain_rows = problem.b.layout == Layout::along_depth && !has_phases;
  const bool in_vectors =
      has_plain_rows ? problem.depth % 4 == 0 : reads_in_vectors(problem, problem.b);
  return {.problem = problem,
          .batches = {},
          .a = {},
          .b = {static_cast<int64_t>(problem.b.layout), in_vectors}};
}

}  // namespace

std::vector<Launch> launches_of(const Call& call) {
  const bool has_phases = call.op() == "conv2d_transpose";
  std::vector<Launch> launches;
  for (Product& product : products_of(call)) {
    Problem& problem = product.problem;
    require(problem.depth < most_depth, "needs a depth below 2^28");
    require_short_offsets(problem.a);
    require_short_offsets(problem.b);
    require_enough_terms(problem);
    if (!has_phases) join_taps_across(problem);
    const auto has_its_rows = [&](const Launch& launch) {
      const Patches& patches = launch.problem.patches;
      return patches.out_height.value == problem.patches.out_height.value &&
             patches.out_width.value == problem.patches.out_width.value;
    };
    auto launch = std::ranges::find_if(launches, has_its_rows);
    if (launch == launches.end())
      launch = launches.insert(launch, empty_launch(problem, has_phases));
    add_batches(*launch, product);
  }
  return launches;
}

}  // namespace assay::opencl::bf16x3
