#include <fmt/core.h>

#include <algorithm>

#include "datasets/layers/kinds.h"
#include "framework/support/random_picks.h"

namespace assay {
namespace {

struct Images {
  int64_t count;
  int64_t height;
  int64_t width;
  int64_t channels;

  std::string tensor() const {
    return fmt::format("{{t}}:{}x{}x{}x{}", count, height, width, channels);
  }
};

// A classifier's batch, or the few large pictures of a detector or a U-Net.
Images any_pictures(Random& random) {
  if (random.one_in(4)) {
    const int64_t height = any_item({416, 512, 512, 640, 800}, random);
    const int64_t width = any_item({height, height, height * 4 / 3 / 32 * 32}, random);
    return {any_item({1, 1, 2, 4, 8}, random), height, width, /*channels=*/3};
  }
  const int64_t side = any_item({224, 224, 224, 256, 288, 384}, random);
  return {any_item({1, 1, 4, 8, 16, 32, 32, 64}, random), side, side, /*channels=*/3};
}

// Each stage of a network halves the sides and doubles the channels.
Images any_features(Random& random) {
  const Images pictures = any_pictures(random);
  const int64_t first_channels = any_item({24, 32, 48, 64, 64, 64, 80, 96, 128}, random);
  const int64_t stage = random.integer(0, 3);
  const int64_t shrinking = 4 << stage;
  return {pictures.count, pictures.height / shrinking, pictures.width / shrinking,
          first_channels << stage};
}

struct Filters {
  int64_t count;
  int64_t side;
  int64_t stride = 1;
  int64_t pad = side / 2;
  int64_t groups = 1;
};

std::string any_activation(Random& random) {
  return any_item({"", " clamp=0,inf", " clamp=0,inf", " clamp=0,6"}, random);
}

LayerPattern convolution(const Images& x, const Filters& filters, Random& random) {
  return fmt::format("{0} {{w}}:{1}x{2}x{2}x{3} {{b}}:{1} stride={4} pad={5} groups={6}{7}",
                     x.tensor(), filters.count, filters.side, x.channels / filters.groups,
                     filters.stride, filters.pad, filters.groups, any_activation(random));
}

LayerPattern stem(Random& random) {
  const Images pictures = any_pictures(random);
  const auto filters = any_item<Filters>({{.count = 64, .side = 7, .stride = 2},
                                          {.count = 32, .side = 3, .stride = 2},
                                          {.count = 96, .side = 4, .stride = 4, .pad = 0},
                                          {.count = 768, .side = 16, .stride = 16, .pad = 0}},
                                         random);
  return convolution(pictures, filters, random);
}

LayerPattern spatial_convolution(Random& random) {
  const Images x = any_features(random);
  Filters filters = {.count = x.channels, .side = 3};
  if (random.one_in(4)) {
    filters.count *= 2;
    filters.stride = 2;
  }
  if (random.one_in(8) && x.channels % 32 == 0) filters.groups = any_item({4, 8}, random);
  return convolution(x, filters, random);
}

// Into or out of a bottleneck.
LayerPattern pointwise_convolution(Random& random) {
  Images x = any_features(random);
  Filters filters = {.count = x.channels * any_item({1, 2, 4, 4, 6}, random), .side = 1};
  if (random.one_in(2)) std::swap(x.channels, filters.count);
  return convolution(x, filters, random);
}

LayerPattern depthwise_convolution(Random& random) {
  Images x = any_features(random);
  x.channels *= any_item({1, 1, 4, 6}, random);
  const int64_t side = any_item({3, 3, 3, 5, 7}, random);
  const int64_t stride = any_item({1, 1, 1, 2}, random);
  return fmt::format("{0} {{w}}:1x{1}x{1}x{2} {{b}}:{2} stride={3} pad={4}{5}", x.tensor(), side,
                     x.channels, stride, side / 2, any_activation(random));
}

LayerPattern upward_convolution(Random& random) {
  const Images x = any_features(random);
  const int64_t side = any_item({2, 4}, random);
  return fmt::format("{0} {{w}}:{1}x{2}x{2}x{3} {{b}}:{1} stride=2 pad={4}", x.tensor(),
                     x.channels / 2, side, x.channels, side / 2 - 1);
}

LayerPattern pooling(Random& random) {
  const std::string x = any_features(random).tensor();
  return x + any_item({" window=2 stride=2", " window=3 stride=2 pad=1"}, random);
}

LayerPattern global_mean(Random& random) { return any_features(random).tensor() + " axes=1,2"; }

LayerPattern activation(Random& random) { return any_features(random).tensor(); }

LayerPattern residual(Random& random) {
  return fmt::format("{0} {0}", any_features(random).tensor());
}

LayerPattern skip_connection(Random& random) { return residual(random) + " axis=3"; }

LayerPattern group_norm(Random& random) {
  const Images x = any_features(random);
  const int64_t groups = x.channels % 32 == 0 ? 32 : 8;
  return fmt::format("{0} {{t}}:{1} {{t}}:{1} groups={2}", x.tensor(), x.channels, groups);
}

LayerPattern batch_norm(Random& random) {
  const Images x = any_features(random);
  return fmt::format("{0} {1} {1} {1} {1}", x.tensor(), fmt::format("{{t}}:{}", x.channels));
}

LayerPattern upsampling(Random& random) {
  const Images x = any_features(random);
  return fmt::format("{} sizes={},{} mode={}", x.tensor(), 2 * x.height, 2 * x.width,
                     any_item({"nearest", "linear"}, random));
}

constexpr LayerKind kinds[] = {
    {"conv2d", 2, stem},
    {"conv2d", 7, spatial_convolution},
    {"conv2d", 5, pointwise_convolution},
    {"depthwise_conv2d", 4, depthwise_convolution},
    {"conv2d_transpose", 1, upward_convolution},
    {"max_pool2d", 2, pooling},
    {"avg_pool2d", 1, pooling},
    {"reduce_mean", 1, global_mean},
    {"relu", 1, activation},
    {"add", 1, residual},
    {"concat", 1, skip_connection},
    {"group_norm", 2, group_norm},
    {"batch_norm", 1, batch_norm},
    {"resize", 1, upsampling},
};

}  // namespace

std::span<const LayerKind> vision_layers() { return kinds; }

}  // namespace assay
