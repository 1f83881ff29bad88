// The host side of direct.cl.
#include "opencl/kernels.h"
#include "opencl/layer/variants.h"
#include "opencl/product/problem.h"

namespace assay::opencl {
namespace {

constexpr int64_t lanes = 4;
constexpr int64_t longest_short_sum = 32;
constexpr int64_t widest_narrow_group = 16;

// Vectors in direct.cl.
struct Vectors {
  Divisor group_vectors;
  Divisor groups;

  int64_t count() const { return group_vectors.value * groups.value; }
};

// The kernel reads even a window of one tap as patches.
Problem direct_problem(const Call& call) {
  require_gpu(call);
  const Tensor x = call.input(0);
  require(!x.quantized(), "needs float operands");
  require(x.size() > 0 && call.output().size() > 0, "needs a pixel to read and one to write");
  narrowed(x.size());
  Problem problem = products_of(call).front().problem;
  require(problem.depth <= longest_short_sum || problem.columns <= widest_narrow_group,
          "needs sums of up to 32 terms, or up to 16 outputs in a group");
  problem.a.layout = Layout::patches;
  problem.a.height = narrowed(x.dim(1));
  problem.a.width = narrowed(x.dim(2));
  problem.a.image_stride = x.dim(1) * problem.a.y_stride;
  return problem;
}

class Direct {
 public:
  explicit Direct(const Call& call)
      : problem_(direct_problem(call)),
        vectors_{Divisor(divide_up(problem_.columns, lanes)), Divisor(problem_.batches)},
        pixels_(pixels_for(call)) {
    kernels_ = ByAlignment([&](bool aligned) {
      set_alignment(aligned);
      return kernel(call, "convolve_directly");
    });
    const int64_t weight_vectors = narrowed(problem_.depth * vectors_.count());
    turned_ = Buffer(call, weight_vectors * lanes * sizeof(float));
    const Kernel turn = kernel(call, "turn_filters");
    turn(call, turn.grid_for(weight_vectors), call.input(1), turned_, problem_, vectors_);
  }

  void run(const Call& call) {
    const bool aligned = starts_aligned(call);
    set_alignment(aligned);
    const Kernel& kernel = kernels_.get(aligned);
    kernel(call, kernel.grid_for(items(pixels_)), call.input(0), turned_, bias_of(call),
           call.output(), problem_, vectors_);
  }

 private:
  int64_t items(int64_t pixels) const {
    return narrowed(divide_up(problem_.rows, pixels) * vectors_.count());
  }

  // More pixels share each weight, as long as the device stays full.
  int64_t pixels_for(const Call& call) const {
    if (call.tuning(0) != 0) return call.tuning(0);
    const int64_t wanted_items = 256 * device_of(call).compute_units;
    int64_t pixels = 8;
    while (pixels > 2 && items(pixels) < wanted_items) pixels /= 2;
    return pixels;
  }

  void set_alignment(bool aligned) {
    problem_.a.aligned = aligned && divides_into(problem_.a, lanes) ? 1 : 0;
    problem_.finish.aligned = aligned && problem_.columns % lanes == 0 ? 1 : 0;
  }

  Kernel kernel(const Call& call, const std::string& name) const {
    constexpr int64_t most_unrolled_channels = 8;
    std::vector<Define> defines;
    if (worth_specializing(call, 1.0 * problem_.rows * problem_.depth * lanes * vectors_.count())) {
      defines = specialization_of(problem_, /*fully=*/true);
      if (problem_.a.channels <= most_unrolled_channels) {
        defines.push_back({"CHANNELS", problem_.a.channels});
      }
    }
    defines.push_back({"PIXELS", pixels_});
    return {call, {"product/direct.cl", defines}, name, {limits_of(call).group_of(128)}};
  }

  Problem problem_;
  Vectors vectors_;
  int64_t pixels_;
  ByAlignment kernels_;
  Buffer turned_;
};

}  // namespace

void add_direct_convolution(plugin::Plugin& plugin) {
  plugin::Description description = describe("conv2d_direct", "conv2d", float_dtypes);
  description.tunables = {{"pixels", {0, 2, 4, 8}}};
  plugin.add(description, fitted([](const Call& call) { return Direct(call); }));
}

}  // namespace assay::opencl
