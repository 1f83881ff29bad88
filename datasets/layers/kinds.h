// The kinds of layer that `--draw` knows. Each makes up a model of a usual size, and gives one of
// its layers as a case line.
#pragma once

#include <assay/fill.h>

#include <span>
#include <string>
#include <string_view>

namespace assay {

// Has {t} for the dtype of the activations, {w} for the weights' and {b} for the bias's.
using LayerPattern = std::string;

struct LayerKind {
  std::string_view op;
  int frequency;  // beside those of all the other kinds
  LayerPattern (*draw)(Random&);
};

std::span<const LayerKind> transformer_layers();
std::span<const LayerKind> vision_layers();

}  // namespace assay
