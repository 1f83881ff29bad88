// The layers that a model runs in one step.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "datasets/gguf/header.h"

namespace assay::gguf {

// One run of the model, on one sequence.
struct Step {
  int64_t tokens;               // new ones
  int64_t context;              // the positions that the last of them sees, its own included
  std::string_view phase = {};  // begins its layers' names, if a model has several steps
};

struct Operand {
  DType dtype;  // f16 stands in for a format that has no dtype
  Shape shape;
  const StoredTensor* stored = nullptr;  // the model's tensor that it is, if any
  std::string values = {};               // as in a case line
};

struct Layer {
  std::string name;
  std::string op;
  std::vector<Operand> inputs;
  std::string params;
  int64_t count = 1;

  // Its case line, without the name and the count.
  std::string line() const;
};

struct Network {
  std::vector<Layer> layers;  // which point into the header
  // Tensors that need no layer, each with the reason.
  std::map<std::string, std::string_view> idle;
  std::vector<std::string> unaccounted;
};

// These throw InputError for a model that is not known, or whose keys and tensors disagree.
// The step that the user's sizes give, or a prompt and then one new token.
std::vector<Step> steps_of(const Header& header, std::optional<int64_t> tokens,
                           std::optional<int64_t> context);
Network network_of(const Header& header, const Step& step, DType activations);

// The first of each set of layers with one line, with their count.
std::vector<Layer> distinct(std::vector<Layer> layers);

}  // namespace assay::gguf
