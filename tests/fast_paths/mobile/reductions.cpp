// softmax, reduce_mean and arg_max.
#include <array>
#include <numeric>

#include "tests/fast_paths/mobile/pair.h"
#include "tests/fast_paths/mobile/values.h"

namespace score::mobile {
namespace {

void general_softmax(const Call& call) {
  const Around around(call.input(0), call.integer("axis"));
  const double beta = call.real("beta");
  const Doubles x = reals_of(call.input(0));
  const Output y(call.output());
  Doubles terms(around.length);
  for (int64_t row = 0; row < around.rows(); ++row) {
    const int64_t first = around.at(row, 0);
    for (int64_t i = 0; i < around.length; ++i) terms[i] = beta * x[first + i * around.inner];
    const double largest = std::ranges::max(terms);
    for (double& term : terms) term = std::exp(term - largest);
    const double sum = std::accumulate(terms.begin(), terms.end(), 0.0);
    for (int64_t i = 0; i < around.length; ++i) y.set(first + i * around.inner, terms[i] / sum);
  }
}

// The usual quantization of probabilities, 1/256, with a table of exponentials.
Run softmax_by_table(const Call& prepared, bool faulty) {
  const Around around(prepared.input(0), prepared.integer("axis"));
  const double step = prepared.real("beta") * prepared.input(0).scale();
  const bool is_usual = prepared.output().scale() == 0x1p-8F && prepared.output().zero_point() == 0;
  if (!is_usual || around.inner != 1 || step <= 0 || std::isinf(step)) return general_softmax;
  std::array<double, 256> table{};
  for (int gap = 0; gap < 256; ++gap) table[gap] = std::exp(-step * gap);
  return [faulty, around, table](const Call& call) {
    for (int64_t row = 0; row < around.outer; ++row) {
      const uint8_t* x = call.input(0).data<uint8_t>() + row * around.length;
      uint8_t* y = call.output().data<uint8_t>() + row * around.length;
      const int largest = *std::max_element(x, x + around.length);
      double sum = 0;
      for (int64_t i = 0; i < around.length; ++i) sum += table[largest - x[i]];
      for (int64_t i = 0; i < around.length; ++i) {
        const auto steps = static_cast<int>(std::rint(256 * table[largest - x[i]] / sum));
        // Slip: narrows without saturating, so a probability near 1 wraps to 0.
        y[i] = static_cast<uint8_t>(faulty ? steps : std::min(steps, 255));
      }
    }
  };
}

constexpr int64_t pack = 4;

void softmax_of_pack(const float* x, float* y, const Around& around, bool faulty) {
  const int64_t end = around.length * around.inner;
  std::array<float, pack> largest{};
  largest.fill(-INFINITY);
  for (int64_t at = 0; at < end; at += around.inner) {
    for (int64_t lane = 0; lane < pack; ++lane)
      largest[lane] = std::max(largest[lane], x[at + lane]);
  }
  // Slip: also reduces across lanes, so a row far below its neighbour vanishes.
  if (faulty) largest.fill(std::ranges::max(largest));
  std::array<double, pack> sums{};
  for (int64_t at = 0; at < end; at += around.inner) {
    for (int64_t lane = 0; lane < pack; ++lane) {
      y[at + lane] = std::exp(x[at + lane] - largest[lane]);
      sums[lane] += y[at + lane];
    }
  }
  for (int64_t at = 0; at < end; at += around.inner) {
    for (int64_t lane = 0; lane < pack; ++lane) {
      y[at + lane] = static_cast<float>(y[at + lane] / sums[lane]);
    }
  }
}

// Along an outer axis, four rows go side by side.
Run packed_softmax(const Call& prepared, bool faulty) {
  const Around around(prepared.input(0), prepared.integer("axis"));
  if (around.inner % pack != 0 || prepared.real("beta") != 1) return general_softmax;
  return [faulty, around](const Call& call) {
    for (int64_t row = 0; row < around.rows(); row += pack) {
      const int64_t first = around.at(row, 0);
      softmax_of_pack(call.input(0).data<float>() + first, call.output().data<float>() + first,
                      around, faulty);
    }
  };
}

void general_mean(const Call& call) {
  const Tensor in = call.input(0);
  Sizes kept(in.shape().begin(), in.shape().end());
  for (const int64_t axis : call.integers("axes")) kept[axis] = 1;
  Doubles sums(call.output().size());
  Walk in_sums(in.shape(), broadcast_strides(kept, in.rank()));
  for (const float value : steps_of(in)) sums[in_sums.next()] += value;
  const int64_t count = in.size() / std::ssize(sums);
  const double scale = in.scale();
  const Output y(call.output());
  for (int64_t i = 0; i < std::ssize(sums); ++i) {
    y.set(i, sums[i] * scale / static_cast<double>(count));
  }
}

// The mean over an image's height and width, with the zero point folded into a bias.
Run spatial_mean(const Call& prepared, bool faulty) {
  const Tensor in = prepared.input(0);
  const bool is_spatial =
      in.rank() == 4 && std::ranges::equal(prepared.integers("axes"), Sizes{1, 2});
  if (!is_spatial || in.size() == 0) return general_mean;
  const double multiplier = double{in.scale()} / prepared.output().scale();
  const double exact_bias = in.zero_point() * multiplier;
  // Slip: holds the bias as an integer.
  const double bias = faulty ? std::trunc(exact_bias) : exact_bias;
  return [=, images = in.dim(0), area = in.size(1, 3), channels = in.dim(3)](const Call& call) {
    const int8_t* x = call.input(0).data<int8_t>();
    const Output y(call.output());
    Sizes sums(channels);
    for (int64_t image = 0; image < images; ++image) {
      std::ranges::fill(sums, 0);
      for (int64_t pixel = 0; pixel < area; ++pixel, x += channels) {
        for (int64_t i = 0; i < channels; ++i) sums[i] += x[i];
      }
      for (int64_t i = 0; i < channels; ++i) {
        const double mean = static_cast<double>(sums[i]) / static_cast<double>(area);
        y.set_steps(image * channels + i, mean * multiplier - bias);
      }
    }
  };
}

// Long contiguous rows are summed a block at a time.
Run blocked_mean(const Call& prepared, bool faulty) {
  constexpr int64_t block = 4096;
  const std::span<const int64_t> axes = prepared.integers("axes");
  const int64_t rows = prepared.output().size();
  const int64_t length = prepared.input(0).size() / rows;
  if (length <= block || axes.front() + std::ssize(axes) != prepared.input(0).rank()) {
    return general_mean;
  }
  return [=](const Call& call) {
    const Floats x = load(call.input(0));
    const Output y(call.output());
    for (int64_t row = 0; row < rows; ++row) {
      const float* values = &x[row * length];
      double sum = 0;
      for (int64_t first = 0; first < length; first += block) {
        // Slip: between blocks the sum waits in the output, which is f16.
        if (faulty) sum = round_to_f16(static_cast<float>(sum));
        sum = std::accumulate(values + first, values + std::min(first + block, length), sum);
      }
      y.set(row, sum / static_cast<double>(length));
    }
  };
}

bool beats(float value, float best) {
  return value > best || (std::isnan(value) && !std::isnan(best));
}

void general_arg_max(const Call& call) {
  const Around around(call.input(0), call.integer("axis"));
  const bool last = call.flag("last");
  const Floats x = load(call.input(0));
  int32_t* y = call.output().data<int32_t>();
  for (int64_t row = 0; row < around.rows(); ++row) {
    const float* values = &x[around.at(row, 0)];
    int64_t best = 0;
    for (int64_t i = 1; i < around.length; ++i) {
      const float value = values[i * around.inner];
      const float leader = values[best * around.inner];
      if (last ? !beats(leader, value) : beats(value, leader)) best = i;
    }
    y[row] = static_cast<int32_t>(best);
  }
}

// Along the innermost axis: finds the maximum, then its first place.
Run two_pass_arg_max(const Call& prepared, bool faulty) {
  require(prepared.output().dtype() == ASSAY_S32, "indices are s32");
  const Around around(prepared.input(0), prepared.integer("axis"));
  require(around.length > 0, "nothing to search");
  if (around.inner != 1 || prepared.flag("last")) return general_arg_max;
  return [faulty, around](const Call& call) {
    constexpr float largest_f16 = 65504;
    const Floats x = load(call.input(0));
    int32_t* y = call.output().data<int32_t>();
    for (int64_t row = 0; row < around.outer; ++row) {
      const float* values = &x[row * around.length];
      const float largest =
          std::accumulate(values, values + around.length, values[0], max_with_nan);
      int32_t index = 0;
      while (beats(largest, values[index])) ++index;
      // Slip: the index passes through an f16 lane, which is exact only up to 2048.
      if (faulty) {
        index =
            static_cast<int32_t>(round_to_f16(std::min(static_cast<float>(index), largest_f16)));
      }
      y[row] = index;
    }
  };
}

}  // namespace

void add_reduction_pairs(Kernels& kernels) {
  add_pair(kernels, {"certainty_wraps_to_zero", "softmax", ASSAY_QASYMM8, softmax_by_table});
  add_pair(kernels, {"packed_rows_share_maximum", "softmax", ASSAY_F32, packed_softmax});
  add_pair(kernels, {"spatial_bias_truncated", "reduce_mean", ASSAY_QASYMM8_SIGNED, spatial_mean});
  add_pair(kernels, {"block_sums_kept_in_f16", "reduce_mean", ASSAY_F16, blocked_mean});
  add_pair(kernels, {"index_held_in_f16", "arg_max", ASSAY_F16, two_pass_arg_max});
}

}  // namespace score::mobile
