// What the product kernels share on the host: operands in a form that they can read, a split of
// the depth, and the launch with the steps before and after it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "opencl/common/family.h"
#include "opencl/product/problem.h"
#include "opencl/runtime/fitting.h"

namespace assay::opencl {

// 2^15 products of two differences of 8-bit values fit an int.
inline constexpr int64_t longest_integer_sum = 32768;

// An input as it is, or a copy of it that runs along the depth in whole chunks of 16 bytes.
class Source {
 public:
  explicit Source(int input) : input_(input) {}

  // Pads each pixel to `channels`, and changes `operand` to describe the copy. A constant is copied
  // now, and any other input in each run.
  void repack(const Call& call, Operand& operand, int32_t channels);
  // The same with no padding and no chunks, for filters whose padded copy would not fit a buffer.
  void close_gaps(const Call& call, Operand& filters);
  Address for_run(const Call& call) const;

 private:
  void copy(const Call& call) const;

  int input_;
  Operand original_;
  std::optional<int32_t> chunks_;  // in a pixel of the copy, if that has chunks
  Kernel repack_;
  Buffer copy_;
};

// What a kernel cannot read in place. Filters with gaps between their taps are always repacked.
struct Repacking {
  bool a = false;
  bool b = false;
};

class Plan {
 public:
  Plan(const Call& call, const Product& product, Repacking repacking);

  Problem& problem() { return problem_; }
  const Problem& problem() const { return problem_; }
  Address b(const Call& call) const { return b_.for_run(call); }

  // Splits the depth into about this many ranges, each a multiple of `step`, or into fewer if
  // their sums would not fit a buffer.
  void split(const Call& call, int64_t splits, int64_t step);
  int64_t tiles(int64_t rows, int64_t columns) const;
  bool worth_specializing(const Call& call) const;
  std::vector<Define> specialization(bool fully) const {
    return specialization_of(problem_, fully);
  }

  template <typename... More>
  void launch(const Call& call, const Kernel& kernel, const Grid& grid, Address b,
              More... more) const {
    kernel(call, grid, a_.for_run(call), b, bias_of(call), call.output(), multipliers_, pairs_,
           partials_, problem_, more...);
    if (problem_.splits > 1) join_splits(call);
  }

 private:
  void join_splits(const Call& call) const;

  Problem problem_;
  Source a_{0};
  Source b_{1};
  Buffer multipliers_;
  Buffer pairs_;
  Buffer partials_;
  Kernel join_;
};

// Registers a kernel for each of the four ops.
void add_product_kernels(plugin::Plugin& plugin, const plugin::Description& variant,
                         const Prepare& prepare);

// An `Engine` prepares and runs one product.
template <typename Engine, typename... Arguments>
void add_product_kernels(plugin::Plugin& plugin, const plugin::Description& variant,
                         Arguments... arguments) {
  add_product_kernels(plugin, variant, [=](const Call& call) -> Run {
    Engine::require_support(call, arguments...);
    std::vector<Engine> engines;
    for (const Product& product : products_of(call))
      engines.emplace_back(call, product, arguments...);
    return [engines](const Call& each_run) mutable {
      for (Engine& engine : engines) engine.run(each_run);
    };
  });
}

}  // namespace assay::opencl
