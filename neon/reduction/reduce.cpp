// A reduction is a chain of passes, one for each run of neighbouring reduced axes.
#include <algorithm>

#include "neon/families.h"
#include "neon/operands.h"
#include "neon/reduction/folds.h"
#include "neon/runtime/parallel.h"
#include "neon/vector/convert.h"
#include "neon/vector/loops.h"

namespace assay::neon {
namespace {

constexpr uint64_t reduced_dtypes = float_dtypes | q8_dtypes | dtypes(ASSAY_S32);

// Folds [outer, length, inner] to [outer, parts, inner]. There are several parts only to give
// every thread work when there are few results, and another pass then folds those.
struct Pass {
  AroundAxis shape;
  int64_t parts;
  Encoding from;
  Folder folder;

  int64_t result_count() const { return shape.outer * parts * shape.inner; }

  void run(const void* source, void* target, int threads) const {
    if (shape.inner == 1 && parts == 1) {
      parallel_for(threads, shape.outer, grain_for(shape.length), [&](int64_t begin, int64_t end) {
        const Block rows = {from.at(source, begin * shape.length), end - begin, shape.length,
                            shape.length};
        folder.each_row(from, rows, folder.result.at(target, begin));
      });
      return;
    }
    const int64_t grain = shape.inner == 1 ? 1 : round_up(grain_for(shape.length / parts), 64);
    parallel_for(threads, result_count(), parts > 1 ? shape.inner : grain,
                 [&](int64_t begin, int64_t end) {
                   while (begin < end) begin += run_strip(source, target, begin, end);
                 });
  }

  // Computes results from `begin` on that are neighbours in the input. Returns how many.
  int64_t run_strip(const void* source, void* target, int64_t begin, int64_t end) const {
    const auto [outer, length, inner] = shape;
    const int64_t column = begin % inner, part = begin / inner % parts;
    const int64_t top = length * part / parts, height = length * (part + 1) / parts - top;
    const int64_t width = std::min({inner - column, end - begin, 4 * block_size});
    const void* first = from.at(source, (begin / inner / parts * length + top) * inner + column);
    void* results = folder.result.at(target, begin);
    if (inner == 1) {
      folder.each_row(from, {first, 1, height, height}, results);
    } else {
      folder.each_column(from, {first, height, width, inner}, results);
    }
    return width;
  }
};

// The runs of reduced axes, the innermost first, each in the tensor that the earlier ones leave.
std::vector<AroundAxis> reduced_runs(const Tensor& x, std::span<const int64_t> axes) {
  std::vector<AroundAxis> runs;
  int64_t inner = 1;
  bool in_run = false;
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    if (x.dim(axis) == 1) continue;
    const bool reduced = std::find(axes.begin(), axes.end(), axis) != axes.end();
    if (reduced && !in_run) runs.push_back({1, 1, inner});
    if (reduced) runs.back() = {x.size(0, axis), runs.back().length * x.dim(axis), inner};
    if (!reduced) inner *= x.dim(axis);
    in_run = reduced;
  }
  if (runs.empty()) runs.push_back({1, 1, inner});
  return runs;
}

class Reduce {
 public:
  Reduce(const Call& call, Fold fold, bool averages) : to_(call.output().raw()) {
    const Tensor x = call.input(0);
    Encoding from = encoding_of(x, reduced_dtypes);
    encoding_of(call.output(), from.dtype == ASSAY_S32 ? dtypes(ASSAY_S32) : real_dtypes);
    if (averages && from.dtype == ASSAY_S32) fold = Fold::wide_sum;
    const int64_t results = call.output().size();
    if (results == 0) return;
    // Only a float has an infinity for the extreme of nothing.
    if (x.size() == 0 && from.dtype != ASSAY_S32) from = Encoding(ASSAY_F32);
    const auto add_pass = [&](AroundAxis shape, int64_t parts) {
      passes_.push_back({shape, parts, from, folder_for(fold, from)});
      from = passes_.back().folder.result;
      if (fold == Fold::sum_square) fold = Fold::sum;
    };
    const auto add_shared_pass = [&](AroundAxis run) {
      const int64_t parts = parts_for(run, call.threads());
      add_pass(run, parts);
      if (parts > 1) add_pass({run.outer, parts, run.inner}, 1);
    };
    for (const AroundAxis& run : reduced_runs(x, call.integers("axes"))) {
      const int64_t joined = rows_to_join(run);
      add_shared_pass({run.outer, run.length / joined, run.inner * joined});
      if (joined > 1) add_pass({run.outer, joined, run.inner}, 1);
    }
    if (averages) divisor_ = x.size() / results;
    const bool writes_output = from == to_;
    size_t workspace = 0;
    for (size_t i = 0; i < passes_.size() - writes_output; ++i) {
      partial_.emplace_back(passes_[i].result_count() * from.bytes);
      workspace += partial_.back().size();
    }
    call.report_workspace(workspace);
  }

  void run(const Call& call) {
    if (passes_.empty()) return;
    const void* source = source_of(call);
    void* totals = nullptr;
    for (size_t i = 0; i < passes_.size(); ++i, source = totals) {
      totals = i < partial_.size() ? partial_[i].data() : target_of(call);
      passes_[i].run(source, totals, call.threads());
    }
    const Encoding& from = passes_.back().folder.result;
    const int64_t count = passes_.back().result_count();
    if (divisor_ != 1) divide(from.dtype, totals, count);
    convert(from, totals, to_, target_of(call), count);
  }

 private:
  // Many narrow rows fill vectors better as fewer, wider ones.
  static int64_t rows_to_join(const AroundAxis& run) {
    const bool narrow = run.inner > 1 && run.inner < 16 && run.length >= 256;
    return narrow ? std::min<int64_t>(run.length & -run.length, 64) : 1;
  }

  static int64_t parts_for(const AroundAxis& run, int threads) {
    if (run.outer * divide_up(run.inner, 256) >= threads) return 1;
    return std::clamp<int64_t>(run.length / grain_for(run.inner), 1, threads);
  }

  void divide(AssayDType dtype, void* totals, int64_t count) const {
    if (dtype == ASSAY_F32) {
      auto* reals = static_cast<float*>(totals);
      const auto divisor = static_cast<float>(divisor_);
      return transform(reals, count, [=](float32x4_t x) { return x / divisor; }, reals);
    }
    // NEON cannot divide 64-bit integers.
    for (int64_t& total : std::span(static_cast<int64_t*>(totals), count)) {
      total = divisor_ == 0 ? 0 : total / divisor_;
    }
  }

  Encoding to_;
  std::vector<Pass> passes_;
  std::vector<std::vector<std::byte>> partial_;
  int64_t divisor_ = 1;
};

}  // namespace

void add_reduce_kernels(Plugin& plugin) {
  const auto add = [&](const char* op, Fold fold, bool averages = false) {
    add_variant(plugin, op, "fold", reduced_dtypes, 0, prepare_class<Reduce>(fold, averages));
  };
  add("reduce_sum", Fold::sum);
  add("reduce_sum_square", Fold::sum_square);
  add("reduce_mean", Fold::sum, true);
  add("reduce_prod", Fold::product);
  add("reduce_min", Fold::min);
  add("reduce_max", Fold::max);
}

}  // namespace assay::neon
