#include <algorithm>

#include "neon/families.h"
#include "neon/runtime/parallel.h"
#include "neon/scan/widened.h"
#include "neon/vector/functions.h"
#include "neon/vector/loops.h"

namespace assay::neon {
namespace {

class CausalConv {
 public:
  explicit CausalConv(const Call& call)
      : widened_(call),
        tokens_(call.input(0).dim(1)),
        channels_(call.input(0).dim(2)),
        taps_(call.input(1).dim(1)),
        has_silu_(call.word("activation") == "silu"),
        weights_(taps_ * channels_),
        bias_(channels_),
        zeros_(channels_) {
    const float* w = widened_.input(call, 1);
    for (int64_t i = 0; i < std::ssize(weights_); ++i) {
      weights_[i % taps_ * channels_ + i / taps_] = w[i];
    }
    if (const float* bias = widened_.input(call, 2)) std::copy_n(bias, channels_, bias_.begin());
    call.report_workspace(widened_.bytes() + (taps_ + 2) * channels_ * sizeof(float));
  }

  void run(const Call& call) {
    const float* x = widened_.input(call, 0);
    const float* state = widened_.input(call, 3);
    float* y = widened_.output(call, 0);
    float* new_state = widened_.output(call, 1);
    const int64_t carried = taps_ - 1;
    // A row of the state followed by x.
    const auto joined = [&](int64_t batch, int64_t row) -> const float* {
      if (row >= carried) return x + (batch * tokens_ + row - carried) * channels_;
      return state != nullptr ? state + (batch * carried + row) * channels_ : zeros_.data();
    };
    const int64_t rows = tokens_ + carried;
    const auto fill_rows = [&](int64_t begin, int64_t end) {
      std::vector<const float*> window(taps_);
      for (int64_t item = begin; item < end; ++item) {
        const int64_t batch = item / rows, row = item % rows;
        if (row >= tokens_) {
          float* kept = new_state + (batch * carried + row - tokens_) * channels_;
          std::copy_n(joined(batch, row), channels_, kept);
          continue;
        }
        for (int64_t tap = 0; tap < taps_; ++tap) window[tap] = joined(batch, row + tap);
        convolve(window, y + (batch * tokens_ + row) * channels_);
      }
    };
    parallel_for(call.threads(), call.input(0).dim(0) * rows, grain_for(taps_ * channels_),
                 fill_rows);
    widened_.finish(call);
  }

 private:
  void convolve(const std::vector<const float*>& window, float* y) const {
    for_each_vector(channels_, [&](int64_t channel, auto lanes) {
      float32x4_t sum = lanes.load(&bias_[channel]);
      const float* weights = &weights_[channel];
      for (const float* row : window) {
        sum = vfmaq_f32(sum, lanes.load(row + channel), lanes.load(weights));
        weights += channels_;
      }
      lanes.store(y + channel, has_silu_ ? sum * sigmoid(sum) : sum);
    });
  }

  Widened widened_;
  int64_t tokens_;
  int64_t channels_;
  int64_t taps_;
  bool has_silu_;
  std::vector<float> weights_;  // a row of channels for each tap
  std::vector<float> bias_;
  std::vector<float> zeros_;
};

}  // namespace

void add_causal_conv_kernels(Plugin& plugin) {
  add_variant(plugin, "causal_conv1d", "rows", float_dtypes, 0, prepare_class<CausalConv>());
}

}  // namespace assay::neon
