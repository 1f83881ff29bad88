// Batch normalization and activations are folded into the convolutions, as for inference.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "datasets/suites/models.h"

namespace assay {
namespace {

// The dtypes of a network's tensors.
struct Precision {
  std::string activations, weights, bias;
};

const Precision f32{"f32", "f32", "f32"};

// Follows an image through the layers. Equal layers become one line, named after the first.
class Network {
 public:
  struct Image {
    int64_t side, channels;
  };

  Network(int64_t batch, Precision precision) : batch_(batch), precision_(std::move(precision)) {}

  Image conv(const std::string& name, Image x, int64_t filters, int64_t taps, int64_t stride,
             std::string_view clamp) {
    add(name, fmt::format("conv2d {} {}:{}x{}x{}x{} {}:{} stride={} pad={} clamp={}", tensor(x),
                          precision_.weights, filters, taps, taps, x.channels, precision_.bias,
                          filters, stride, taps / 2, clamp));
    return {x.side / stride, filters};
  }

  Image depthwise(const std::string& name, Image x, int64_t stride) {
    add(name,
        fmt::format("depthwise_conv2d {} {}:1x3x3x{} {}:{} stride={} pad=1 clamp=0,6", tensor(x),
                    precision_.weights, x.channels, precision_.bias, x.channels, stride));
    return {x.side / stride, x.channels};
  }

  void residual(const std::string& name, Image x) {
    add(name, fmt::format("add {0} {0}", tensor(x)));
  }

  void classifier(Image x) {
    add("pool", fmt::format("avg_pool2d {} window={}", tensor(x), x.side));
    add("classifier",
        fmt::format("fully_connected {0}:{1}x{2} {3}:1000x{2} {4}:1000", precision_.activations,
                    batch_, x.channels, precision_.weights, precision_.bias));
    add("softmax", fmt::format("softmax {}:{}x1000", precision_.activations, batch_));
  }

  std::string tensor(Image x) const {
    return fmt::format("{0}:{1}x{2}x{2}x{3}", precision_.activations, batch_, x.side, x.channels);
  }

  void add(const std::string& name, const std::string& line) {
    const auto same = std::ranges::find(layers_, line, &Layer::line);
    if (same == layers_.end()) return layers_.push_back({line, name, 1});
    ++same->count;
  }

  void write(Suite& suite) const {
    for (const auto& [line, name, count] : layers_) {
      suite.add(fmt::format("{} name={} count={}", line, name, count));
    }
  }

 private:
  struct Layer {
    std::string line, name;
    int64_t count;
  };

  int64_t batch_;
  Precision precision_;
  std::vector<Layer> layers_;
};

constexpr std::string_view linear = "-inf,inf";
constexpr std::string_view relu = "0,inf";
constexpr std::string_view relu6 = "0,6";

void add_mobilenet_v2(Suite& suite, Network network) {
  struct Stage {
    int64_t expansion, channels, blocks, stride;
  };
  constexpr Stage stages[] = {{1, 16, 1, 1}, {6, 24, 2, 2},  {6, 32, 3, 2}, {6, 64, 4, 2},
                              {6, 96, 3, 1}, {6, 160, 3, 2}, {6, 320, 1, 1}};
  Network::Image x = network.conv("stem", {224, 3}, 32, 3, 2, relu6);
  int number = 0;
  for (const auto& [expansion, channels, blocks, stride] : stages) {
    for (int64_t block = 0; block < blocks; ++block) {
      const std::string name = fmt::format("block{}.", ++number);
      if (expansion > 1) x = network.conv(name + "expand", x, expansion * x.channels, 1, 1, relu6);
      x = network.depthwise(name + "depthwise", x, block == 0 ? stride : 1);
      x = network.conv(name + "project", x, channels, 1, 1, linear);
      if (block > 0) network.residual(name + "add", x);
    }
  }
  network.classifier(network.conv("head", x, 1280, 1, 1, relu6));
  network.write(suite);
}

}  // namespace

// Version 1.5, which has a stage's stride on its first 3x3 convolution.
void resnet50(Suite& suite, int64_t batch) {
  Network network(batch, f32);
  Network::Image x = network.conv("stem", {224, 3}, 64, 7, 2, relu);
  network.add("stem.pool", "max_pool2d " + network.tensor(x) + " window=3 stride=2 pad=1");
  x.side /= 2;
  constexpr int blocks[] = {3, 4, 6, 3};
  for (int stage = 0; stage < 4; ++stage) {
    const int64_t width = int64_t{64} << stage;
    for (int block = 0; block < blocks[stage]; ++block) {
      const std::string name = fmt::format("layer{}.{}.", stage + 1, block);
      const int64_t stride = stage > 0 && block == 0 ? 2 : 1;
      Network::Image y = network.conv(name + "reduce", x, width, 1, 1, relu);
      y = network.conv(name + "conv3x3", y, width, 3, stride, relu);
      y = network.conv(name + "expand", y, 4 * width, 1, 1, linear);
      if (block == 0) network.conv(name + "shortcut", x, 4 * width, 1, stride, linear);
      network.residual(name + "add", y);
      network.add(name + "relu", "relu " + network.tensor(y));
      x = y;
    }
  }
  network.classifier(x);
  network.write(suite);
}

void mobilenet_v2(Suite& suite, int64_t batch) {
  add_mobilenet_v2(suite, {batch, f32});
  add_mobilenet_v2(suite, {batch, {"qasymm8_signed@0.0235,-14", "qsymm8@0.001..0.003", "s32"}});
}

// A 600x800 image, with a ResNet-50 C4 feature map at a stride of 16 and COCO's 81 classes.
void faster_rcnn(Suite& suite) {
  for (const char* line : {
           "conv2d f32:1x38x50x1024 f32:512x3x3x1024 f32:512 pad=1 clamp=0,inf name=rpn.conv",
           "conv2d f32:1x38x50x512 f32:9x1x1x512 f32:9 name=rpn.scores",
           "sigmoid f32:1x38x50x9 name=rpn.sigmoid",
           "conv2d f32:1x38x50x512 f32:36x1x1x512 f32:36 name=rpn.deltas",
           "compute_anchors f32:9x4 height=38 width=50 name=rpn.anchors",
           "generate_proposals f32:1x38x50x9 f32:1x38x50x36 f32:9x4 f32:1x2=600,800 "
           "name=rpn.proposals",
           "roi_align f32:1x38x50x1024 f32:300x4 s32:300 output_height=7 output_width=7 "
           "sampling_ratio=2 spatial_scale=0.0625 name=head.roi_align",
           "softmax f32:300x81 name=head.softmax",
           "bbox_transform f32:300x4 f32:300x324 s32:300 f32:1x2=600,800 name=head.boxes",
       }) {
    suite.add(line);
  }
  // Every row is of the one image. The scores are uniform, so this threshold leaves about as few
  // as the usual 0.05 leaves of a softmax.
  const std::vector<int> images(300, 0);
  suite.add(
      fmt::format("box_nms_limit f32:300x81 f32:300x324 s32:300={} score_threshold=0.95 "
                  "max_detections=100 name=head.nms",
                  fmt::join(images, ",")));
}

}  // namespace assay
