#include "neon/families.h"
#include "neon/movement/strided_copy.h"
#include "neon/operands.h"
#include "neon/reduction/ranking.h"
#include "neon/runtime/parallel.h"
#include "neon/vector/bytes.h"
#include "neon/vector/convert.h"

namespace assay::neon {
namespace {

constexpr uint64_t ranked_dtypes = float_dtypes | q8_dtypes | dtypes(ASSAY_S32);

// Between a contiguous line and one whose elements are `inner` apart.
StridedCopy line_copy(int64_t length, int64_t bytes, int64_t target_step, int64_t source_step) {
  return StridedCopy({{length, {target_step * bytes, source_step * bytes}}}, bytes);
}

class TopK {
 public:
  explicit TopK(const Call& call)
      : from_(encoding_of(call.input(0), ranked_dtypes)),
        to_(encoding_of(call.output(0),
                        from_.dtype == ASSAY_S32 ? dtypes(ASSAY_S32) : real_dtypes)),
        x_(around_axis(call.input(0), call.integer("axis"))),
        k_(call.integer("k")),
        largest_(call.flag("largest")),
        read_line_(line_copy(x_.length, from_.bytes, 1, x_.inner)),
        write_values_(line_copy(k_, to_.bytes, x_.inner, 1)),
        write_indices_(line_copy(k_, sizeof(int32_t), x_.inner, 1)),
        scratch_(call.threads()) {
    encoding_of(call.output(1), dtypes(ASSAY_S32));
  }

  void run(const Call& call) {
    if (k_ == 0) return;
    parallel_for(call.threads(), x_.outer * x_.inner, grain_for(4 * x_.length),
                 [&](int64_t begin, int64_t end, int thread) {
                   for (int64_t line = begin; line < end; ++line) {
                     rank_line(call, line / x_.inner, line % x_.inner, scratch_[thread]);
                   }
                 });
  }

 private:
  struct Scratch {
    Ranking ranking;
    std::vector<std::byte> line, chosen, converted;
  };

  void rank_line(const Call& call, int64_t outer, int64_t column, Scratch& scratch) const {
    const std::byte* line = from_.at(source_of(call), outer * x_.length * x_.inner + column);
    if (x_.inner > 1) {
      scratch.line.resize(x_.length * from_.bytes);
      read_line_(scratch.line.data(), line, 1);
      line = scratch.line.data();
    }
    const auto indices = scratch.ranking.best(from_, line, x_.length, k_, largest_);
    scratch.chosen.resize(k_ * from_.bytes);
    scratch.converted.resize(k_ * to_.bytes);
    with_element_type(from_.bytes, [&]<typename T>(T) {
      for (int64_t i = 0; i < k_; ++i) {
        store_vector(&scratch.chosen[i * sizeof(T)], load_vector<T>(line + indices[i] * sizeof(T)));
      }
    });
    const int64_t first = outer * k_ * x_.inner + column;
    write_values_(to_.at(target_of(call, 0), first),
                  read_as(from_, scratch.chosen.data(), to_, scratch.converted.data(), k_), 1);
    write_indices_(target_of(call, 1) + first * sizeof(int32_t), std::as_bytes(indices).data(), 1);
  }

  Encoding from_;
  Encoding to_;
  AroundAxis x_;
  int64_t k_;
  bool largest_;
  StridedCopy read_line_;
  StridedCopy write_values_;
  StridedCopy write_indices_;
  std::vector<Scratch> scratch_;
};

}  // namespace

void add_top_k_kernels(Plugin& plugin) {
  add_variant(plugin, "top_k", "threshold", ranked_dtypes, 0, prepare_class<TopK>());
}

}  // namespace assay::neon
