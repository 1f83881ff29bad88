// batch_norm, instance_norm and group_norm: a mean and a variance for each index of the last axis.
#include <algorithm>

#include "neon/families.h"
#include "neon/operands.h"
#include "neon/runtime/parallel.h"
#include "neon/vector/loops.h"

namespace assay::neon {
namespace {

using Lanes = float32x4_t;

// Values for each channel, repeated over a period of several pixels, so that vectors are full
// however few the channels.
class Periodic {
 public:
  Periodic(int64_t channels, int64_t period) : channels_(channels), values_(period) {}

  float* data() { return values_.data(); }
  void clear() { std::fill(values_.begin(), values_.end(), 0.0F); }
  // Copies the first pixel's values to the others.
  void repeat() {
    for (size_t i = channels_; i < values_.size(); i += channels_) {
      std::copy_n(data(), channels_, data() + i);
    }
  }
  // Leaves in each channel of the first pixel the mean of its group, which has `width` channels.
  // Every channel's values add up `pixels` terms.
  void average(int64_t pixels, int64_t width) {
    for (size_t i = channels_; i < values_.size(); i += channels_) {
      transform(data(), channels_, [](Lanes a, Lanes b) { return a + b; }, data(), data() + i);
    }
    for (int64_t first = 0; width > 1 && first < channels_; first += width) {
      std::fill_n(data() + first, width, sum_of(data() + first, width, [](Lanes v) { return v; }));
    }
    const auto count = static_cast<float>(pixels * width);
    transform(data(), channels_, [=](Lanes total) { return total / count; }, data());
  }

 private:
  int64_t channels_;
  std::vector<float> values_;
};

class ChannelNorm {
 public:
  explicit ChannelNorm(const Call& call)
      : from_(encoding_of(call.input(0), float_dtypes)),
        to_(encoding_of(call.output())),
        channels_(call.input(0).dim(-1)),
        group_width_(call.op() == "group_norm" ? channels_ / call.integer("groups") : 1),
        period_(channels_ == 0 ? 0 : channels_ * divide_up(256, channels_)),
        epsilon_(static_cast<float>(call.real("epsilon"))) {
    for (int i = 1; i < call.input_count(); ++i) encoding_of(call.input(i), float_dtypes);
    const Periodic blank(channels_, period_);
    statistics_.assign(call.threads(), {blank, blank, blank});
    call.report_workspace(3 * call.threads() * period_ * sizeof(float));
  }

  void run(const Call& call) {
    if (call.input(0).size() == 0) return;
    call.op() == "batch_norm" ? run_batch(call) : run_instances(call);
  }

 private:
  // `scale` holds the variance until finish().
  struct Statistics {
    Periodic mean, scale, beta;
  };

  void read_weights(const Call& call, int input, Periodic& target) const {
    Encoding(call.input(input).raw()).decode(source_of(call, input), target.data(), channels_);
    target.repeat();
  }

  void finish(const Call& call, const float* gamma, Statistics& statistics) const {
    float* scale = statistics.scale.data();
    transform(
        scale, channels_,
        [&](Lanes variance, Lanes g) { return g / vsqrtq_f32(variance + epsilon_); }, scale, gamma);
    statistics.scale.repeat();
    read_weights(call, 2, statistics.beta);
  }

  void run_batch(const Call& call) {
    Statistics& statistics = statistics_[0];
    read_weights(call, 3, statistics.mean);
    read_weights(call, 4, statistics.scale);
    finish(call, real_values(call.input(1), gamma_), statistics);
    parallel_for(call.threads(), call.input(0).size(), period_ * grain_for(period_),
                 [&](int64_t begin, int64_t end) { apply(call, statistics, begin, end); });
  }

  void run_instances(const Call& call) {
    const float* gamma = real_values(call.input(1), gamma_);
    const int64_t images = call.input(0).dim(0), size = call.input(0).size() / images;
    parallel_for(call.threads(), images, grain_for(size),
                 [&](int64_t begin, int64_t end, int thread) {
                   for (int64_t first = begin * size; first < end * size; first += size) {
                     measure(call, statistics_[thread], first, first + size);
                     finish(call, gamma, statistics_[thread]);
                     apply(call, statistics_[thread], first, first + size);
                   }
                 });
  }

  // Calls block(values, index in the tensor, index in the period, count). `begin` starts a period.
  template <typename Block>
  void for_each_block(const Call& call, int64_t begin, int64_t end, Block block) const {
    float buffer[block_size];
    for (int64_t phase = 0; begin < end;) {
      const int64_t count = std::min({block_size, period_ - phase, end - begin});
      block(from_.read(from_.at(source_of(call), begin), buffer, count), begin, phase, count);
      begin += count;
      phase = (phase + count) % period_;
    }
  }

  void measure(const Call& call, Statistics& statistics, int64_t begin, int64_t end) const {
    const int64_t pixels = (end - begin) / channels_;
    float *mean = statistics.mean.data(), *variance = statistics.scale.data();
    statistics.mean.clear();
    for_each_block(call, begin, end, [&](const float* x, int64_t, int64_t at, int64_t count) {
      transform(mean + at, count, [](Lanes total, Lanes v) { return total + v; }, mean + at, x);
    });
    statistics.mean.average(pixels, group_width_);
    statistics.mean.repeat();
    statistics.scale.clear();
    for_each_block(call, begin, end, [&](const float* x, int64_t, int64_t at, int64_t count) {
      transform(
          variance + at, count,
          [](Lanes total, Lanes v, Lanes m) { return vfmaq_f32(total, v - m, v - m); },
          variance + at, x, mean + at);
    });
    statistics.scale.average(pixels, group_width_);
  }

  void apply(const Call& call, Statistics& statistics, int64_t begin, int64_t end) const {
    float buffer[block_size];
    for_each_block(call, begin, end, [&](const float* x, int64_t first, int64_t at, int64_t count) {
      std::byte* y = to_.at(target_of(call), first);
      float* result = to_.staging(y, buffer);
      transform(
          result, count,
          [](Lanes v, Lanes mean, Lanes scale, Lanes beta) {
            return vfmaq_f32(beta, v - mean, scale);
          },
          x, statistics.mean.data() + at, statistics.scale.data() + at,
          statistics.beta.data() + at);
      to_.write(result, y, count);
    });
  }

  Encoding from_;
  Encoding to_;
  int64_t channels_;
  int64_t group_width_;
  int64_t period_;
  float epsilon_;
  std::vector<float> gamma_;
  std::vector<Statistics> statistics_;
};

}  // namespace

void add_channel_norm_kernels(Plugin& plugin) {
  for (const char* op : {"batch_norm", "instance_norm", "group_norm"}) {
    add_variant(plugin, op, "channels", float_dtypes, ASSAY_IN_PLACE, prepare_class<ChannelNorm>());
  }
}

}  // namespace assay::neon
