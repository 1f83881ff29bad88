#include "neon/normalization/lines.h"

#include <algorithm>
#include <utility>

#include "neon/runtime/parallel.h"

namespace assay::neon {
namespace {

class Lines {
 public:
  Lines(const Call& call, LineFunction function, float parameter, Prologue prologue)
      : from_(encoding_of(call.input(0))),
        to_(encoding_of(call.output())),
        x_(around_axis(call.input(0), call.integer("axis"))),
        parts_(call.threads(), x_.outer, x_.inner == 1 ? x_.length : 0),
        function_(function),
        parameter_(parameter),
        prologue_(std::move(prologue)) {
    if (call.input(0).size() == 0) return;
    // A strip of columns is at least a cache line wide, and otherwise fits the L1 cache.
    constexpr int64_t cached_floats = 8192;
    const int64_t fitting = std::max<int64_t>(cached_floats / x_.length & -16, 16);
    width_ = x_.inner == 1 ? 1 : std::min(fitting, round_up(x_.inner, 4));
    const bool direct = x_.inner == 1 && from_.dtype == ASSAY_F32 && to_.dtype == ASSAY_F32;
    if (!direct || prologue_) scratch_.resize(parts_.row_threads() * x_.length * width_);
    call.report_workspace(scratch_.size() * sizeof(float));
  }

  void run(const Call& call) {
    if (width_ == 0) return;
    const int64_t strips = divide_up(x_.inner, width_), size = x_.length * width_;
    parallel_for(parts_.row_threads(), x_.outer * strips, grain_for(4 * size),
                 [&](int64_t begin, int64_t end, int thread) {
                   float* buffer = scratch_.empty() ? nullptr : &scratch_[thread * size];
                   for (int64_t i = begin; i < end; ++i) {
                     if (parts_.splits()) {
                       run_split_row(call, i * size, buffer);
                     } else if (x_.inner == 1) {
                       run_row(call, i * size, buffer);
                     } else {
                       run_strip(call, i / strips, i % strips * width_, buffer);
                     }
                   }
                 });
  }

 private:
  const float* decode(const Call& call, int64_t first, int64_t count, float* values) const {
    from_.decode(from_.at(source_of(call), first), values, count);
    if (prologue_) prologue_(call, first, count, values);
    return values;
  }

  void run_row(const Call& call, int64_t first, float* buffer) const {
    std::byte* y = to_.at(target_of(call), first);
    float* result = to_.staging(y, buffer);
    const float* x = prologue_ ? decode(call, first, x_.length, buffer)
                               : from_.read(from_.at(source_of(call), first), buffer, x_.length);
    function_.row({x, result, x_.length}, parameter_);
    to_.write(result, y, x_.length);
  }

  void run_split_row(const Call& call, int64_t first, float* buffer) const {
    std::byte* y = to_.at(target_of(call), first);
    float* result = to_.staging(y, buffer);
    const float* x = buffer;
    if (prologue_) {
      parts_.for_each(
          [&](int64_t at, int64_t count) { decode(call, first + at, count, buffer + at); });
    } else {
      x = parts_.read(from_, from_.at(source_of(call), first), buffer);
    }
    function_.split_row({x, result, &parts_}, parameter_);
    parts_.write(to_, result, y);
  }

  void run_strip(const Call& call, int64_t outer, int64_t column, float* buffer) const {
    std::byte* y = target_of(call);
    const int64_t first = outer * x_.length * x_.inner + column;
    const int64_t width = std::min(width_, x_.inner - column);
    // A strip that is as wide as the tensor is one run.
    const bool whole = width_ == x_.inner;
    const int64_t runs = whole ? 1 : x_.length, count = whole ? x_.length * width : width;
    for (int64_t i = 0; i < runs; ++i) {
      decode(call, first + i * x_.inner, count, buffer + i * width_);
    }
    for (int64_t i = 0; i < width; i += 4) {
      function_.columns({buffer + i, x_.length, width_}, parameter_);
    }
    for (int64_t i = 0; i < runs; ++i) {
      to_.encode(buffer + i * width_, to_.at(y, first + i * x_.inner), count);
    }
  }

  Encoding from_;
  Encoding to_;
  AroundAxis x_;
  RowParts parts_;
  LineFunction function_;
  float parameter_;
  Prologue prologue_;
  int64_t width_ = 0;
  std::vector<float> scratch_;
};

}  // namespace

Run prepare_lines(const Call& call, LineFunction function, float parameter, Prologue prologue) {
  return prepare_class<Lines>(function, parameter, std::move(prologue))(call);
}

}  // namespace assay::neon
