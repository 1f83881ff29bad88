// The gated delta rule, token by token. The columns of a state do not depend on each other, so a
// strip of 16 goes through all the tokens while it stays in the L1 cache.
#include <algorithm>

#include "neon/families.h"
#include "neon/runtime/parallel.h"
#include "neon/scan/widened.h"
#include "neon/vector/exp.h"
#include "neon/vector/loops.h"

namespace assay::neon {
namespace {

constexpr int64_t strip_width = 16;

// One row of a strip. Columns past the last are zeros.
struct Row {
  float32x4_t a = {}, b = {}, c = {}, d = {};

  static Row load(const float* source, int64_t count) {
    const auto part = [&](int64_t at) {
      return at < count ? load_up_to(source + at, count - at) : splat(0);
    };
    return {part(0), part(4), part(8), part(12)};
  }
  void store(float* target, int64_t count) const {
    const auto part = [&](int64_t at, float32x4_t x) {
      if (at < count) store_up_to(target + at, x, count - at);
    };
    part(0, a), part(4, b), part(8, c), part(12, d);
  }
  Row times(float factor) const { return {a * factor, b * factor, c * factor, d * factor}; }
  Row plus(const Row& other, float factor) const {
    return {vfmaq_n_f32(a, other.a, factor), vfmaq_n_f32(b, other.b, factor),
            vfmaq_n_f32(c, other.c, factor), vfmaq_n_f32(d, other.d, factor)};
  }
};

Row dot(const float* vector, const std::vector<Row>& strip) {
  Row sum;
  for (const Row& row : strip) sum = sum.plus(row, *vector++);
  return sum;
}

class GatedDelta {
 public:
  explicit GatedDelta(const Call& call)
      : widened_(call),
        tokens_(call.input(0).dim(1)),
        query_heads_(call.input(0).dim(2)),
        key_heads_(call.input(1).dim(2)),
        heads_(call.input(2).dim(2)),
        key_size_(call.input(1).dim(3)),
        value_size_(call.input(2).dim(3)),
        scale_(static_cast<float>(call.real("scale"))),
        corrects_(call.word("rule") == "delta"),
        is_tiled_(call.word("sharing") == "tiled"),
        has_decay_per_row_(has_input(call, 3) && call.input(3).rank() == 4),
        decays_(call.input(2).size(0, 3) * (has_decay_per_row_ ? key_size_ : 1), 1) {
    call.report_workspace(widened_.bytes() + decays_.size() * sizeof(float));
  }

  void run(const Call& call) {
    if (const float* logarithms = widened_.input(call, 3)) {
      transform(
          decays_.data(), std::ssize(decays_), [](float32x4_t x) { return exp(x); }, logarithms);
    }
    const Tensors tensors{.q = widened_.input(call, 0),
                          .k = widened_.input(call, 1),
                          .v = widened_.input(call, 2),
                          .beta = widened_.input(call, 4),
                          .state = widened_.input(call, 5),
                          .y = widened_.output(call, 0),
                          .new_state = widened_.output(call, 1)};
    const int64_t strips = divide_up(value_size_, strip_width);
    const int64_t work = (tokens_ + 1) * key_size_ * strip_width;
    parallel_for(call.threads(), call.input(0).dim(0) * heads_ * strips, grain_for(work),
                 [&](int64_t begin, int64_t end) {
                   std::vector<Row> strip(key_size_);
                   for (int64_t item = begin; item < end; ++item) {
                     scan_strip(tensors, item / strips, item % strips * strip_width, strip);
                   }
                 });
    widened_.finish(call);
  }

 private:
  struct Tensors {
    const float *q, *k, *v, *beta, *state;
    float *y, *new_state;
  };

  int64_t shared_head(int64_t head, int64_t fewer) const {
    return is_tiled_ ? head % fewer : head / (heads_ / fewer);
  }

  // `state` counts through the batch and the heads.
  void scan_strip(const Tensors& tensors, int64_t state, int64_t column,
                  std::vector<Row>& strip) const {
    const int64_t count = std::min(strip_width, value_size_ - column);
    const auto offset_of = [&](int64_t row) {
      return (state * key_size_ + row) * value_size_ + column;
    };
    for (int64_t row = 0; row < key_size_; ++row) {
      strip[row] = tensors.state ? Row::load(tensors.state + offset_of(row), count) : Row{};
    }
    const int64_t head = state % heads_;
    const int64_t key_head = shared_head(head, key_heads_);
    const int64_t queries = divide_up(query_heads_, heads_);
    const int64_t first_query = queries > 1 ? head * queries : shared_head(head, query_heads_);
    const int64_t first_token = state / heads_ * tokens_;
    for (int64_t token = first_token; token < first_token + tokens_; ++token) {
      const int64_t gate = token * heads_ + head;
      take(strip, gate, tensors.k + (token * key_heads_ + key_head) * key_size_,
           Row::load(tensors.v + gate * value_size_ + column, count),
           tensors.beta ? tensors.beta[gate] : 1);
      for (int64_t query = 0; query < queries; ++query) {
        const float* q = tensors.q + (token * query_heads_ + first_query + query) * key_size_;
        float* y = tensors.y + (gate * queries + query) * value_size_ + column;
        dot(q, strip).times(scale_).store(y, count);
      }
    }
    for (int64_t row = 0; row < key_size_; ++row) {
      strip[row].store(tensors.new_state + offset_of(row), count);
    }
  }

  void take(std::vector<Row>& strip, int64_t gate, const float* key, Row value, float beta) const {
    const float* decay = &decays_[has_decay_per_row_ ? gate * key_size_ : gate];
    const int64_t decay_step = has_decay_per_row_ ? 1 : 0;
    Row recalled;
    for (int64_t row = 0; row < key_size_; ++row, decay += decay_step) {
      strip[row] = strip[row].times(*decay);
      recalled = recalled.plus(strip[row], key[row]);
    }
    const Row written = (corrects_ ? value.plus(recalled, -1) : value).times(beta);
    for (Row& row : strip) row = row.plus(written, *key++);
  }

  Widened widened_;
  int64_t tokens_;
  int64_t query_heads_;
  int64_t key_heads_;
  int64_t heads_;
  int64_t key_size_;
  int64_t value_size_;
  float scale_;
  bool corrects_;
  bool is_tiled_;
  bool has_decay_per_row_;
  std::vector<float> decays_;  // as factors
};

}  // namespace

void add_gated_delta_kernels(Plugin& plugin) {
  add_variant(plugin, "gated_delta", "strips", float_dtypes, 0, prepare_class<GatedDelta>());
}

}  // namespace assay::neon
