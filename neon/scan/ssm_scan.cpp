// The selective scan, token by token, with vectors along the N states of each channel.
#include <algorithm>

#include "neon/families.h"
#include "neon/runtime/parallel.h"
#include "neon/scan/widened.h"
#include "neon/vector/functions.h"
#include "neon/vector/loops.h"

namespace assay::neon {
namespace {

using Lanes = float32x4_t;

Lanes softplus(Lanes x) {
  return vmaxq_f32(x, splat(0)) + log_one_plus(exp_nonpositive(-vabsq_f32(x)));
}

class SsmScan {
 public:
  explicit SsmScan(const Call& call)
      : widened_(call),
        tokens_(call.input(0).dim(1)),
        heads_(call.input(0).dim(2)),
        width_(call.input(0).dim(3)),
        groups_(call.input(3).dim(2)),
        states_(call.input(3).dim(3)),
        has_rate_per_state_(call.input(2).rank() == 2),
        has_softplus_(call.flag("softplus")),
        steps_(has_softplus_ ? call.input(1).size() : 0) {
    call.report_workspace(widened_.bytes() + steps_.size() * sizeof(float));
  }

  void run(const Call& call) {
    const float* dt = widened_.input(call, 1);
    if (has_softplus_) transform(steps_.data(), std::ssize(steps_), softplus, dt);
    const Tensors tensors{.x = widened_.input(call, 0),
                          .steps = has_softplus_ ? steps_.data() : dt,
                          .a = widened_.input(call, 2),
                          .b = widened_.input(call, 3),
                          .c = widened_.input(call, 4),
                          .state = widened_.input(call, 5),
                          .y = widened_.output(call, 0),
                          .new_state = widened_.output(call, 1)};
    const int64_t work = (tokens_ + 1) * width_ * states_;
    parallel_for(call.threads(), call.input(0).dim(0) * heads_, grain_for(work),
                 [&](int64_t begin, int64_t end) {
                   std::vector<float> decays(states_);
                   for (int64_t item = begin; item < end; ++item) {
                     scan_head(tensors, item / heads_, item % heads_, decays.data());
                   }
                 });
    widened_.finish(call);
  }

 private:
  struct Tensors {
    const float *x, *steps, *a, *b, *c, *state;
    float *y, *new_state;
  };

  void scan_head(const Tensors& tensors, int64_t batch, int64_t head, float* decays) const {
    const int64_t size = width_ * states_;
    const int64_t offset = (batch * heads_ + head) * size;
    float* state = tensors.new_state + offset;
    if (tensors.state != nullptr) {
      std::copy_n(tensors.state + offset, size, state);
    } else {
      std::fill_n(state, size, 0.0F);
    }
    for (int64_t token = batch * tokens_; token < (batch + 1) * tokens_; ++token) {
      const int64_t row = token * heads_ + head;
      const int64_t group = (token * groups_ + head / (heads_ / groups_)) * states_;
      const float step = tensors.steps[row];
      find_decays(tensors.a, head, step, decays);
      for (int64_t channel = 0; channel < width_; ++channel) {
        const float input = step * tensors.x[row * width_ + channel];
        tensors.y[row * width_ + channel] =
            advance(state + channel * states_, decays, input, tensors.b + group, tensors.c + group);
      }
    }
  }

  void find_decays(const float* a, int64_t head, float step, float* decays) const {
    if (has_rate_per_state_) {
      transform(decays, states_, [=](Lanes rate) { return exp(rate * step); }, a + head * states_);
      return;
    }
    const Lanes decay = exp(splat(a[head] * step));
    for_each_vector(states_, [&](int64_t i, auto lanes) { lanes.store(decays + i, decay); });
  }

  // Updates the states of one channel, and gives its output.
  float advance(float* state, const float* decays, float input, const float* b,
                const float* c) const {
    const auto take = [&](Lanes total, int64_t i, auto lanes) {
      const Lanes next =
          vfmaq_f32(lanes.load(b + i) * input, lanes.load(state + i), lanes.load(decays + i));
      lanes.store(state + i, next);
      return vfmaq_f32(total, next, lanes.load(c + i));
    };
    return vaddvq_f32(
        fold(states_, splat(0), take, [](Lanes one, Lanes other) { return one + other; }));
  }

  Widened widened_;
  int64_t tokens_;
  int64_t heads_;
  int64_t width_;
  int64_t groups_;
  int64_t states_;
  bool has_rate_per_state_;
  bool has_softplus_;
  std::vector<float> steps_;
};

}  // namespace

void add_ssm_scan_kernels(Plugin& plugin) {
  add_variant(plugin, "ssm_scan", "heads", float_dtypes, 0, prepare_class<SsmScan>());
}

}  // namespace assay::neon
