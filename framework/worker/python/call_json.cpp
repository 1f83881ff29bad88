#include "framework/worker/python/call_json.h"

#include <charconv>
#include <cmath>
#include <concepts>
#include <span>
#include <string_view>

namespace assay::worker {
namespace {

void put(std::string& json, std::integral auto number) { json += std::to_string(number); }

void put(std::string& json, double number) {
  if (std::isinf(number)) {
    json += number > 0 ? "Infinity" : "-Infinity";
    return;
  }
  // With an exponent, so that Python takes a whole number for a float too.
  char digits[32];
  json.append(digits,
              std::to_chars(digits, std::end(digits), number, std::chars_format::scientific).ptr);
}

void put(std::string& json, const char* word) {
  json += '"';
  for (const char letter : std::string_view(word)) {
    if (letter == '"' || letter == '\\') json += '\\';
    json += letter;
  }
  json += '"';
}

void put(std::string& json, const AssayTensor* tensor);
void put(std::string& json, const AssayParam* param);

template <typename Item>
void put(std::string& json, std::span<const Item> items) {
  json += '[';
  for (const Item& item : items) {
    if (&item != items.data()) json += ',';
    put(json, item);
  }
  json += ']';
}

void put_list(std::string& json, const auto& first, const auto&... others) {
  json += '[';
  put(json, first);
  ((json += ',', put(json, others)), ...);
  json += ']';
}

void put(std::string& json, const AssayTensor* tensor) {
  put_list(json, static_cast<int>(tensor->dtype), std::span(tensor->shape, tensor->rank),
           std::span(tensor->strides, tensor->rank), std::span(tensor->scales, tensor->scale_count),
           std::span(tensor->zero_points, tensor->scale_count), tensor->scale_axis);
}

void put(std::string& json, const AssayParam* param) {
  put_list(json, std::span(param->ints, param->count), std::span(param->reals, param->count),
           param->word);
}

}  // namespace

std::string call_json(const AssayKernel& kernel, const AssayCall& call) {
  std::string json;
  put_list(json, call.threads, std::span(call.tuning, kernel.tunable_count),
           std::span(call.inputs, call.input_count), std::span(call.outputs, call.output_count),
           std::span(call.params, call.param_count));
  return json;
}

}  // namespace assay::worker
