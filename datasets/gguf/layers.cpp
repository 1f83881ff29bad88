#include "datasets/gguf/layers.h"

#include <fmt/core.h>

namespace assay::gguf {

std::string Layer::line() const {
  std::string text = op;
  for (const Operand& input : inputs) {
    text += fmt::format(" {}:{}", name_of(input.dtype), shape_text(input.shape));
    if (!input.values.empty()) text += "=" + input.values;
  }
  if (!params.empty()) text += " " + params;
  return text;
}

std::vector<Layer> distinct(std::vector<Layer> layers) {
  std::vector<Layer> firsts;
  std::map<std::string, size_t> places;
  for (Layer& layer : layers) {
    const auto [known, is_new] = places.try_emplace(layer.line(), firsts.size());
    if (is_new) {
      firsts.push_back(std::move(layer));
    } else {
      firsts[known->second].count += layer.count;
    }
  }
  return firsts;
}

}  // namespace assay::gguf
