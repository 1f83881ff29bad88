// A node together with what is known of its inputs.
#pragma once

#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "datasets/onnx/graph.h"
#include "framework/support/text.h"

namespace assay::onnx {

// A node that no case expresses exactly. It costs that node alone.
struct NotMappable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename... Arguments>
[[noreturn]] void decline(fmt::format_string<Arguments...> reason, Arguments&&... arguments) {
  throw NotMappable(fmt::vformat(reason, fmt::make_format_args(arguments...)));
}

using Integers = std::vector<int64_t>;

class Mapper;

// What a node is asked for and lacks, it declines for.
struct Step {
  Node node;
  int64_t opset = 0;
  std::vector<std::optional<Value>> inputs = {};
  // The attributes that have been looked at. One that has not might change the meaning.
  std::set<std::string, std::less<>> consulted = {};
  const Mapper* mapper = nullptr;  // while the node is being mapped

  bool has_input(size_t index) const { return index < inputs.size() && inputs[index]; }
  bool has_output(size_t index) const {
    return index < node.outputs.size() && !node.outputs[index].empty();
  }
  const Value& input(size_t index) const;
  const Shape& shape(size_t index) const;
  int rank(size_t index) const { return static_cast<int>(shape(index).size()); }
  // The elements of an input that acts as a parameter.
  Integers input_integers(size_t index) const;
  std::vector<double> input_reals(size_t index) const;
  double input_scalar(size_t index) const;

  const Attribute* attribute(std::string_view name);
  // Without a fallback, the attribute is required.
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {});
  Integers integers(std::string_view name, std::optional<Integers> fallback = {});
  double real(std::string_view name, float fallback);
  std::string word(std::string_view name, const std::string& fallback);
  // A list that was the attribute `name` until, in opset `since`, it became an input.
  Integers moved_list(std::string_view name, int64_t since, size_t index,
                      std::optional<Integers> fallback = {});
  // Declines unless the attribute is absent or has its default.
  void require_default(std::string_view name, int64_t fallback);
  // For attributes that cannot change the result of the case.
  void ignore(std::initializer_list<std::string_view> names);
};

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names);

// Whether the node gives its first input's elements unchanged, and so does no work.
bool is_view(const Step& step);

}  // namespace assay::onnx
