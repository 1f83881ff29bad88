#include <assay/schema.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>

#include "framework/case/case_line.h"
#include "framework/case/default_param.h"
#include "framework/case/given_values.h"
#include "framework/case/values_in_file.h"
#include "framework/support/text.h"
#include "framework/tensor/tensor_text.h"

namespace assay {
namespace {

constexpr size_t max_line_bytes = size_t{64} << 20;
constexpr size_t max_bytes_without_values = size_t{64} << 10;

// Splits at white space and stops at a comment. Inside double quotes, "" is one quote.
std::vector<std::string> split_words(std::string_view line) {
  std::vector<std::string> words;
  bool quoted = false;
  bool in_word = false;
  for (size_t i = 0; i < line.size() && (quoted || line[i] != '#'); ++i) {
    if (!quoted && std::isspace(static_cast<unsigned char>(line[i]))) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    if (line[i] != '"') {
      words.back() += line[i];
    } else if (quoted && line.substr(i).starts_with("\"\"")) {
      words.back() += line[i++];
    } else {
      quoted = !quoted;
    }
  }
  if (quoted) refuse("a double quote is not closed");
  return words;
}

struct TensorWord {
  ElementType element;
  Shape shape;
  std::optional<std::string_view> values;
};

// A line's words, sorted by what they are.
struct Parts {
  std::vector<TensorWord> tensors;
  std::vector<ElementType> out;
  std::vector<std::string_view> expect;
  std::map<std::string, std::string_view> settings;
};

Parts sort_words(std::span<const std::string> words) {
  Parts parts;
  size_t bytes_without_values = 0;
  for (const std::string_view word : words) {
    const size_t equals = word.find('=');
    const std::string key = lower_case(word.substr(0, equals));
    std::optional<std::string_view> value;
    if (equals != std::string_view::npos) value = word.substr(equals + 1);
    const size_t colon = key.find(':');

    const bool holds_values = colon != std::string::npos || key == "expect";
    bytes_without_values += 1 + (holds_values ? key.size() : word.size());
    if (bytes_without_values > max_bytes_without_values) {
      refuse("the line is past the limit of 64 KiB, not counting inline values");
    }
    if (colon != std::string::npos) {
      parts.tensors.push_back(
          {parse_element_type(word.substr(0, colon)), parse_shape(key.substr(colon + 1)), value});
    } else if (!value) {
      refuse("'{}' is neither a tensor such as f32:3x4 nor a NAME=VALUE; lists take no spaces",
             excerpt(word));
    } else if (key == "out") {
      parts.out.push_back(parse_element_type(*value));
    } else if (key == "expect") {
      parts.expect.push_back(*value);
    } else if (!parts.settings.emplace(key, *value).second) {
      refuse("{}= is given twice", excerpt(key));
    }
  }
  return parts;
}

void check_setting_names(const Op& op, const Parts& parts) {
  std::vector<std::string> valid;
  for (const Param& param : op.params) valid.push_back(param.name);
  valid.insert(valid.end(), {"fill", "seed", "within", "name", "count", "out", "expect"});
  for (const auto& [key, value] : parts.settings) {
    if (std::ranges::find(valid, key) == valid.end()) {
      refuse_unknown(op.name + " parameter", key, valid);
    }
  }
}

void check_input_count(const Op& op, size_t given) {
  std::vector<std::string> names;
  size_t least = 0;
  for (const Input& input : op.inputs) {
    least += input.optional ? 0 : 1;
    names.push_back((input.optional ? "optional " : "") + input.name +
                    (input.repeats ? "..." : ""));
  }
  if (given < least || (given > op.inputs.size() && !op.inputs.back().repeats)) {
    refuse("{} takes the inputs {}, but the line has {}", op.name, fmt::join(names, ", "), given);
  }
}

int64_t parse_flag(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "true" || word == "1") return 1;
  if (word == "false" || word == "0") return 0;
  refuse("'{}' is not true or false", excerpt(text));
}

void append_param(const Param& param, std::string_view text, Params& params) {
  params.values.push_back({param.name});
  if (param.kind == Param::Kind::word) {
    const std::string& word = params.values.back().word = lower_case(text);
    if (std::ranges::find(param.words, word) == param.words.end()) {
      refuse_unknown("choice", text, param.words);
    }
    return;
  }
  std::vector<std::string_view> parts = split(text, ',');
  const bool left_to_op = parts.empty() && param.fallback == "";
  if (param.length != Param::any_length && std::ssize(parts) != param.length && !left_to_op) {
    if (parts.size() != 1) refuse("takes {} values, not {}", param.length, parts.size());
    parts.assign(param.length, text);
  }
  if (param.kind == Param::Kind::real) {
    std::vector<double> reals;
    for (const std::string_view part : parts) {
      reals.push_back(parse_real(part));
      if (std::isnan(reals.back())) refuse("must not be NaN");
    }
    return params.set_reals(param.name, std::move(reals));
  }
  std::vector<int64_t> integers;
  for (const std::string_view part : parts) {
    integers.push_back(param.kind == Param::Kind::flag ? parse_flag(part) : parse_integer(part));
  }
  params.set_integers(param.name, std::move(integers));
}

Params parse_params(const Op& op, const Parts& parts) {
  Params params;
  for (const Param& param : op.params) {
    const auto given = parts.settings.find(param.name);
    const bool is_given = given != parts.settings.end();
    if (!is_given && !param.fallback) refuse("{} needs {}=", op.name, param.name);
    with_context(param.name, [&] {
      append_param(param, is_given ? given->second : std::string_view(*param.fallback), params);
    });
  }
  return params;
}

// In doubles, since the sizes that must be refused overflow an integer.
void check_limits(const Signature& signature, uint64_t max_memory) {
  double bytes = 0;
  for (const auto* types : {&signature.inputs, &signature.outputs}) {
    for (const TensorType& type : *types) {
      if (type.rank() > max_rank) refuse("rank {} is past the limit of {}", type.rank(), max_rank);
      // An empty tensor counts without its zeros, since its strides must fit too.
      const DTypeInfo& info = info_of(type.dtype);
      double tensor = static_cast<double>(info.block_bytes) / info.block_elements;
      for (const int64_t size : type.shape) tensor *= std::max(1.0, static_cast<double>(size));
      bytes += tensor;
    }
  }
  if (bytes > static_cast<double>(max_memory)) {
    refuse("the tensors take {:.4g} GiB, past the limit of {:.4g} GiB; --max-memory raises it",
           bytes / 0x1p30, static_cast<double>(max_memory) / 0x1p30);
  }
}

void lay_out_scales(TensorType& type, const ElementType& element, const Signature& signature,
                    const std::function<int(const Signature&)>& channel_axis) {
  if (!element.per_channel()) {
    type.quantization = element.quantization(0, 1);
    return;
  }
  if (!channel_axis || type.shape.empty()) refuse("takes one scale, not one for each channel");
  const int axis = channel_axis(signature);
  type.quantization = element.quantization(axis, type.shape.at(axis));
}

void apply_out(const Parts& parts, Case& parsed) {
  const Op& op = *parsed.op;
  Signature& signature = parsed.signature;
  if (parts.out.size() > op.outputs.size()) {
    refuse("{} has {} outputs, but out= is given {} times", op.name, op.outputs.size(),
           parts.out.size());
  }
  for (size_t i = 0; i < op.outputs.size(); ++i) {
    TensorType& type = signature.outputs.at(i);
    const TensorType natural = type;
    if (i >= parts.out.size()) {
      if (op.outputs[i].stated) refuse("{} needs out=", op.name);
    } else if (parts.out[i].dtype != type.dtype || !parts.out[i].scales.empty()) {
      type.dtype = parts.out[i].dtype;
      require_dtype(type, "out=", op.outputs[i].dtypes);
      if (is_block(type.dtype) || (is_packed(type.dtype) && !op.dtypes.contains(type.dtype))) {
        refuse("{} cannot give {}", op.name, name_of(type.dtype));
      }
      with_context("out", [&] {
        lay_out_scales(type, parts.out[i], signature, op.outputs[i].channel_axis);
      });
    }
    parsed.stated.push_back(op.outputs[i].stated || type != natural);
  }
}

void read_goldens(const Parts& parts, const LineContext& context, Case& parsed) {
  const std::vector<Output>& outputs = parsed.op->outputs;
  if (!parts.expect.empty() && parts.expect.size() != outputs.size()) {
    refuse("{} has {} outputs, but expect= is given {} times", parsed.op->name, outputs.size(),
           parts.expect.size());
  }
  for (size_t i = 0; i < parts.expect.size(); ++i) {
    const TensorType& type = parsed.signature.outputs[i];
    if (is_quantized(type.dtype) && type.quantization.scales.empty()) {
      refuse("a quantized line with expect= must state its output's scale, as out={}@0.5,0",
             name_of(type.dtype));
    }
    parsed.expect.push_back(with_context("expect", [&] {
      return read_values(parts.expect[i], type, outputs[i].counted, context.folder);
    }));
  }
}

void apply_setting(std::string_view key, std::string_view text, Case& parsed) {
  if (key == "fill") {
    const Fill fill = parse_fill(text);
    if (needs_fill(parsed)) parsed.fill = fill;
  } else if (key == "seed") {
    parsed.seed = parse_integer(text);
    if (text.starts_with('-')) refuse("must not be negative");
  } else if (key == "name") {
    parsed.name = text;
  } else if (key == "count") {
    parsed.count = parse_integer(text);
    if (parsed.count < 1) refuse("must be at least 1");
  } else if (key == "within") {
    const std::vector<std::string_view> parts = split(text, ',');
    if (parts.empty() || parts.size() > 2) refuse("should read ATOL,RTOL");
    parsed.within = {parse_real(parts.front()), parse_real(parts.back())};
    for (const double tolerance : {parsed.within.absolute, parsed.within.relative}) {
      if (!std::isfinite(tolerance) || tolerance < 0) refuse("must be finite and not negative");
    }
    if (parsed.expect.empty()) refuse("is the precision of expect=, which the line lacks");
  }
}

// An op's own checks need not know of the dtypes whose elements share bytes.
void check_shared_bytes(const Op& op, size_t input, const TensorType& type) {
  const DTypeInfo& info = info_of(type.dtype);
  if (info.block_elements == 1) return;
  if (!(op.dtypes + input_schema(op, input).other_dtypes).contains(type.dtype)) {
    refuse("{}: {} cannot be {}", op.name, input_name(op, input), info.name);
  }
  if (is_block(type.dtype) &&
      (type.shape.empty() || type.shape.back() % info.block_elements != 0)) {
    refuse(
        "{} has blocks of {} along the last axis, whose length must be a multiple of that, but "
        "the shape is {}",
        info.name, info.block_elements, shape_text(type.shape));
  }
}

void resolve_signature(const Parts& parts, const LineContext& context, Case& parsed) {
  const Op& op = *parsed.op;
  Signature& signature = parsed.signature;
  signature.params = parse_params(op, parts);
  for (const TensorWord& word : parts.tensors) {
    const ElementType& element = word.element;
    if (is_quantized(element.dtype) && element.scales.empty()) {
      refuse("{0} needs a scale and a zero point, as in {0}@0.5,0", name_of(element.dtype));
    }
    // Until the channel axis is known, the op sees only whether scales are per channel.
    Quantization provisional{element.scales, element.zero_points};
    if (element.per_channel()) {
      provisional.scales.resize(2, element.scales[0]);
      provisional.zero_points.resize(2, element.zero_points[0]);
    }
    signature.inputs.push_back({element.dtype, word.shape, std::move(provisional)});
    check_shared_bytes(op, signature.inputs.size() - 1, signature.inputs.back());
  }
  check_limits(signature, context.max_memory);
  with_context(op.name, [&] { op.resolve(signature); });
  for (size_t i = 0; i < parts.tensors.size(); ++i) {
    with_context("input " + input_name(op, i), [&] {
      lay_out_scales(signature.inputs[i], parts.tensors[i].element, signature,
                     input_schema(op, i).channel_axis);
    });
  }
  check_limits(signature, context.max_memory);
  apply_out(parts, parsed);
  check_limits(signature, context.max_memory);
}

}  // namespace

ParamValue default_value(const Param& param) {
  Params params;
  append_param(param, param.fallback.value(), params);
  return params.values.front();
}

std::optional<Case> parse_case(std::string_view line, const LineContext& context) {
  if (line.size() > max_line_bytes) refuse("the line is past the limit of 64 MiB");
  const std::vector<std::string> words = split_words(line);
  if (words.empty()) return std::nullopt;

  Case parsed;
  const Op& op = *(parsed.op = &context.catalogue.at(lower_case(words[0])));
  const Parts parts = sort_words(std::span(words).subspan(1));
  check_setting_names(op, parts);
  check_input_count(op, parts.tensors.size());
  resolve_signature(parts, context, parsed);

  parsed.values.resize(parts.tensors.size());
  for (size_t i = 0; i < parts.tensors.size(); ++i) {
    if (!parts.tensors[i].values) continue;
    parsed.values[i] = with_context("input " + input_name(op, i), [&] {
      const std::string_view text = *parts.tensors[i].values;
      const TensorType& type = parsed.signature.inputs[i];
      if (names_place_in_file(text)) return parse_place_in_file(text, type, context.folder);
      return read_values(text, type, /*may_be_short=*/false, context.folder);
    });
  }
  read_goldens(parts, context, parsed);
  for (const auto& setting : parts.settings) {
    with_context(setting.first, [&] { apply_setting(setting.first, setting.second, parsed); });
  }
  return parsed;
}

}  // namespace assay
