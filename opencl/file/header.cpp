#include "opencl/file/header.h"

#include <algorithm>
#include <array>

#include "opencl/file/dtypes.h"
#include "opencl/file/evaluator.h"
#include "opencl/file/keys.h"
#include "opencl/file/words.h"

namespace assay::opencl_file {
namespace {

// In the order of their bits.
constexpr std::array<std::string_view, 7> trait_names = {
    "strided",          "in_place",          "finite_only",   "narrow_accumulator",
    "nondeterministic", "symmetric_weights", "without_weight"};
constexpr std::array<std::string_view, 6> argument_types = {"int",   "uint",  "long",
                                                            "ulong", "float", "local"};

template <size_t size>
size_t index_in(const std::array<std::string_view, size>& names, std::string_view name,
                const char* kind) {
  const size_t index = std::find(names.begin(), names.end(), lowered(name)) - names.begin();
  if (index < size) return index;
  std::string message =
      std::string("unknown ") + kind + " '" + std::string(name) + "'; the choices are";
  for (const std::string_view valid : names) message.append(" ").append(valid);
  throw std::runtime_error(message);
}

AssayDType parse_dtype(std::string_view name) {
  return static_cast<AssayDType>(index_in(dtype_names, name, "dtype"));
}

// NAME or NAME:DTYPE, with a question mark after either part if it is optional.
Operand parse_operand(std::string text) {
  const bool is_optional = std::erase(text, '?') > 0;
  const size_t colon = text.find(':');
  Operand operand = {.name = text.substr(0, colon), .is_optional = is_optional};
  if (colon != text.npos) operand.dtype = parse_dtype(text.substr(colon + 1));
  return operand;
}

// Commas or spaces separate tensors, but a space may also stand beside a colon.
std::vector<Operand> parse_operands(std::string_view text) {
  std::vector<std::string> tensors;
  for (const std::string& word : items(text, ", \t")) {
    const bool starts_with_mark = word.starts_with(':') || word.starts_with('?');
    if (!tensors.empty() && (starts_with_mark || tensors.back().ends_with(':'))) {
      tensors.back() += word;
    } else {
      tensors.push_back(word);
    }
  }
  if (tensors.empty()) throw std::runtime_error("name at least one tensor");
  std::vector<Operand> operands(tensors.size());
  std::transform(tensors.begin(), tensors.end(), operands.begin(), parse_operand);
  return operands;
}

Expression parse_expression(std::string_view text, const std::string& place) {
  Expression expression{std::string(trimmed(text)), place};
  check_syntax(expression.text);
  return expression;
}

Argument parse_argument(std::string_view text, const std::string& place) {
  const size_t space = text.find_first_of(" \t");
  if (space == text.npos) return {"", {std::string(text), place}};
  const size_t type = index_in(argument_types, text.substr(0, space), "argument type");
  return {std::string(argument_types[type]), parse_expression(text.substr(space), place)};
}

std::vector<Expression> parse_sizes(std::string_view text, const std::string& place) {
  std::vector<Expression> sizes;
  for (const std::string& item : items(text)) sizes.push_back(parse_expression(item, place));
  if (sizes.empty() || sizes.size() > 3) throw std::runtime_error("give one to three sizes");
  return sizes;
}

// As in "Contract: the caller aligns x".
bool is_sentence(std::string_view value) {
  return value.find('=') == value.npos && items(value, " \t").size() > 2;
}

void apply(std::string_view key, std::string_view value, const std::string& place, Header& header) {
  plugin::Description& description = header.description;
  if (key == "op") description.op = lowered(value);
  if (key == "kernel") description.name = value;
  if (key == "inputs") header.inputs = parse_operands(value);
  if (key == "outputs") header.outputs = parse_operands(value);
  if (key == "require") header.requirements.push_back(parse_expression(value, place));
  if (key == "global") header.global = parse_sizes(value, place);
  if (key == "local") header.local = parse_sizes(value, place);
  if (key == "options") header.options = value;
  if (key == "slack") description.slack = constant_value(std::string(value));
  if (key == "contract" && !is_sentence(value)) description.contract.append(" ").append(value);
  if (key == "let") {
    const size_t equals = value.find('=');
    if (equals == value.npos) throw std::runtime_error("expected let: NAME = EXPRESSION");
    header.definitions.emplace_back(trimmed(value.substr(0, equals)),
                                    parse_expression(value.substr(equals + 1), place));
  }
  if (key == "args") {
    for (const std::string& item : items(value))
      header.arguments.push_back(parse_argument(item, place));
  }
  if (key == "dtypes" || key == "traits") {
    for (const std::string& item : items(value, ", \t")) {
      if (key == "dtypes") description.dtypes |= plugin::dtypes(parse_dtype(item));
      if (key == "traits") description.traits |= 1U << index_in(trait_names, item, "trait");
    }
  }
}

// A line of the opening comment that has a colon.
struct Line {
  std::string_view key;
  std::string_view value;
  std::string place;
};

bool can_apply(std::string_view key, std::string_view value) {
  try {
    Header scratch;
    apply(key, value, "", scratch);
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

bool is_list_of_names(std::string_view value) {
  const std::vector<std::string> names = items(value, ",:?");
  return std::all_of(names.begin(), names.end(), is_identifier);
}

// To the parser any word is an expression, but "Requires: cl_khr_fp16" is prose.
bool is_only_unknown_words(std::string_view value, const Header& header) {
  for (const std::string& item : items(value)) {
    const auto defines_it = [&](const auto& definition) { return definition.first == item; };
    const bool is_word = is_identifier(item) && item.find_first_of("0123456789") != 0;
    if (!is_word || std::any_of(header.definitions.begin(), header.definitions.end(), defines_it))
      return false;
  }
  return true;
}

// Whether the text is what one would write after this key, rather than prose.
bool suits(std::string_view key, std::string_view value, const Header& header) {
  if (value.empty()) return false;
  if (key == "op") return header.description.op.empty() && is_identifier(value);
  if (key == "kernel") return header.description.name.empty() && is_identifier(value);
  if (key == "contract") return value.find('=') != value.npos;
  if (key == "options") return value.starts_with('-');
  if (key == "inputs" || key == "outputs") return is_list_of_names(value);
  if (key == "traits") return is_list_of_names(value) || can_apply(key, value);
  const bool takes_expressions = key == "require" || key == "global" || key == "local";
  if (takes_expressions && is_only_unknown_words(value, header)) return false;
  if (key == "global" && !header.global.empty()) return false;
  if (key == "local" && !header.local.empty()) return false;
  return can_apply(key, value);
}

// A line is prose unless its word is like a key, and the rest reads as that key's value.
void refuse_if_mistyped(const Line& line, const Header& header) {
  if (line.key.find_first_of(" \t") != line.key.npos) return;
  for (const std::string_view key : keys_like(lowered(line.key))) {
    if (!suits(key, line.value, header)) continue;
    throw std::runtime_error(line.place + ": unknown key '" + std::string(line.key) +
                             "'; did you mean '" + std::string(key) + "'?");
  }
}

std::vector<Line> opening_lines(const std::string& path, std::string_view source) {
  std::vector<Line> lines;
  bool in_block = false;
  for (int number = 1; !source.empty(); ++number) {
    const size_t end = std::min(source.find('\n'), source.size());
    std::string_view line = trimmed(source.substr(0, end));
    source.remove_prefix(std::min(source.size(), end + 1));
    in_block = in_block || line.starts_with("/*");
    if (!in_block && !line.empty() && !line.starts_with("//")) break;
    if (const size_t close = line.find("*/"); in_block && close != line.npos) {
      line = line.substr(0, close);
      in_block = false;
    }
    const size_t colon = line.find(':');
    if (colon == line.npos) continue;
    lines.push_back({.key = trimmed(line.substr(0, colon), "/* \t"),
                     .value = trimmed(line.substr(colon + 1)),
                     .place = path + ":" + std::to_string(number)});
  }
  return lines;
}

// No op writes blocks, so such a header would decline every case that it asks for.
void refuse_block_outputs(const std::string& path, const Header& header) {
  uint64_t shared = header.description.dtypes;
  for (const Operand& input : header.inputs) {
    if (input.dtype) shared &= ~plugin::dtypes(*input.dtype);
  }
  for (const Operand& output : header.outputs) {
    const uint64_t possible = output.dtype ? plugin::dtypes(*output.dtype) : shared;
    if ((possible & block_dtypes) == 0) continue;
    throw std::runtime_error(
        path + ":1: the output '" + output.name +
        "' cannot have a block format. Write 'dtypes: f32' and "
        "'inputs: x, w:q4_0', or give all but the blocks a dtype of their own, as in 'outputs: " +
        output.name + ":f32'");
  }
}

void check_complete(const std::string& path, const Header& header) {
  const auto need = [&](bool present, const char* example) {
    if (!present)
      throw std::runtime_error(path + ":1: the opening comment needs a line such as '// " +
                               example + "'");
  };
  need(!header.description.op.empty(), "op: softmax");
  need(header.description.dtypes != 0, "dtypes: f32");
  need(!header.description.name.empty(), "kernel: my_softmax");
  need(!header.arguments.empty(), "args: x, y, int size(x)");
  need(!header.global.empty(), "global: size(y)");
  if (!header.local.empty() && header.local.size() != header.global.size()) {
    throw std::runtime_error(header.local[0].place + ": local and global need as many sizes");
  }
  for (const Argument& argument : header.arguments) {
    const auto named = [&](const Operand& operand) { return operand.name == argument.value.text; };
    if (argument.type.empty() && std::none_of(header.inputs.begin(), header.inputs.end(), named) &&
        std::none_of(header.outputs.begin(), header.outputs.end(), named)) {
      throw std::runtime_error(
          argument.value.place + ": '" + argument.value.text +
          "' is not among the inputs or outputs; a number needs a type, as in 'int n'");
    }
  }
}

}  // namespace

Header parse_header(const std::string& path, std::string_view source) {
  Header header;
  header.description.target = ASSAY_TARGET_OPENCL;
  const std::vector<Line> lines = opening_lines(path, source);
  for (const Line& line : lines) {
    try {
      apply(lowered(line.key), line.value, line.place, header);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(line.place + ": " + error.what());
    }
  }
  for (const Line& line : lines) {
    if (!is_key(lowered(line.key))) refuse_if_mistyped(line, header);
  }
  check_complete(path, header);
  refuse_block_outputs(path, header);
  return header;
}

}  // namespace assay::opencl_file
