#include "datasets/generation/generator.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "datasets/fills.h"
#include "datasets/generation/constants.h"
#include "datasets/generation/quantizations.h"
#include "datasets/generation/sizing.h"
#include "framework/case/case_line.h"
#include "framework/support/parts.h"
#include "framework/support/random_picks.h"
#include "framework/support/text.h"

namespace assay {
namespace {

DType draw_dtype(Draw& draw, const std::string& name, const std::vector<DType>& dtypes,
                 size_t more_of_the_usual) {
  if (dtypes.size() == 1) return dtypes.front();
  std::vector<int64_t> numbers(more_of_the_usual, static_cast<int64_t>(dtypes.front()));
  for (const DType dtype : dtypes) numbers.push_back(static_cast<int64_t>(dtype));
  return static_cast<DType>(draw.one_of(name + " dtype", numbers));
}

// An empty tensor's other axes still take loops, and a scale for each channel.
double elements_unless_empty(const Shape& shape) {
  double elements = 1;
  for (const int64_t size : shape) elements *= static_cast<double>(std::max<int64_t>(size, 1));
  return elements;
}

// For a draw that knows nothing of blocks. Rows of equal length are taken to belong together.
void make_whole_blocks(Draw& draw) {
  std::vector<Shape>& shapes = draw.outline.inputs;
  for (size_t input = 0; input < shapes.size(); ++input) {
    const int64_t block = draw.block_of(input);
    if (shapes[input].empty() || shapes[input].back() % block == 0) continue;
    const int64_t length = shapes[input].back();
    for (Shape& shape : shapes) {
      if (!shape.empty() && shape.back() == length) shape.back() = parts_of(length, block) * block;
    }
  }
}

bool has_a_constant(const Case& drawn) {
  return std::ranges::any_of(drawn.values, [](const Values& values) { return !!values.tensor; });
}

// Most faults of shape show under any values, and best under the op's first fill or an exact one.
// A shortcut for some constant is wrong at the edges of the range, if anywhere.
Fill draw_fill(const Case& drawn, Random& random) {
  const std::vector<Fill> fills = suitable_fills(drawn);
  if (has_a_constant(drawn) && !random.one_in(3)) {
    const Fill edges =
        any_item({Fill::special, Fill::special, Fill::extremes, Fill::sweep}, random);
    if (std::ranges::count(fills, edges) > 0) return edges;
  }
  if (random.one_in(4)) return fills.front();
  if (random.one_in(8) && std::ranges::count(fills, Fill::exact) > 0) return Fill::exact;
  return any_item(fills, random);
}

}  // namespace

// One case on its way from choices to a line.
class Drafting {
 public:
  Drafting(const Generator& generator, Chooser& chooser)
      : generator_(generator), op_(generator.op_), chooser_(chooser) {}

  // Draws the case anew from the choices so far. Gives its work, or nothing if the op refuses it.
  std::optional<double> redraft() {
    chooser_.start_again();
    choose_formats();
    generator_.outline_(chooser_);
    make_whole_blocks(chooser_);
    line_ = op_.name;
    QuantizationDraw quantizations(chooser_);
    add_inputs(quantizations);
    for (const auto& [param, text] : chooser_.outline.params) {
      if (!text.empty()) line_ += " " + param + "=" + text;
    }
    add_named_outputs(quantizations);
    if (!parse(line_)) return std::nullopt;
    return work();
  }

  // After a redraft that gave some work.
  std::optional<DrawnCase> finish(bool is_for_timing) {
    const Fill fill =
        is_for_timing ? suitable_fills(case_).front() : draw_fill(case_, chooser_.random());
    case_.fill = fill;
    if (const std::string output = other_output(); !output.empty()) {
      if (!parse(line_ + " out=" + output)) return std::nullopt;
      case_.fill = fill;
    }
    case_.generated = true;
    const double final_work = work();
    return DrawnCase{std::move(case_), std::move(chooser_.choices()), chooser_.sizes(), final_work};
  }

 private:
  // The dtypes that sizes depend on.
  void choose_formats() {
    const DType dtype = chooser_.case_dtype = generator_.dtype_;
    if (is_block(dtype)) chooser_.outline.dtypes[0] = dtype;
    if (!is_float(dtype)) return;
    for (size_t i = 0; i < op_.inputs.size(); ++i) {
      if (op_.inputs[i].other_dtypes.empty()) continue;
      const DType usual = generator_.dtypes_->inputs[i].front();
      std::vector<DType> offered;
      for (const DType other : op_.inputs[i].other_dtypes & generator_.others_) {
        if (other != usual) offered.push_back(other);
      }
      if (offered.empty()) offered.push_back(usual);
      chooser_.outline.dtypes[i] = draw_dtype(chooser_, op_.inputs[i].name, offered, 0);
    }
  }

  bool parse(const std::string& line) {
    try {
      case_ = *parse_case(line, {generator_.catalogue_});
    } catch (const InputError&) {
      return false;
    }
    return case_dtype(case_) == generator_.dtype_;
  }

  double work() const {
    constexpr double for_an_element = 40;
    constexpr double for_an_operation = 4;
    const auto cost = case_cost(case_);
    // A product's inputs are only filled and sent: the oracle's work on them is in its operations.
    const double share_of_an_input = cost.suits_matrix_units ? 0.3 : 1;
    double elements = 0;
    for (const TensorType& input : case_.signature.inputs) {
      elements += share_of_an_input * elements_unless_empty(input.shape);
    }
    for (const TensorType& output : case_.signature.outputs) {
      elements += elements_unless_empty(output.shape);
    }
    double operations = cost.flops;
    if (generator_.outline_.is_learnt() && !op_.cost) {
      double loops = 1;
      for (const SizeChoice& size : chooser_.sizes()) {
        loops *= static_cast<double>(chooser_.choices().at(size.name));
      }
      operations = std::max(operations, 2 * loops);
    }
    const double plain_work = for_an_element * elements + for_an_operation * operations;
    // The oracle runs once more, to fit a scale.
    const double for_fitting = is_quantized(case_.signature.outputs[0].dtype) ? 1.3 : 1;
    return chooser_.outline.oracle_effort * for_fitting * plain_work;
  }

  void add_inputs(QuantizationDraw& quantizations) {
    const Outline& outline = chooser_.outline;
    const std::vector<std::vector<DType>>& dtypes = generator_.dtypes_->inputs;
    for (size_t i = 0; i < outline.inputs.size(); ++i) {
      const std::string name = input_name(op_, i);
      const std::vector<DType>& offered = dtypes[std::min(i, dtypes.size() - 1)];
      const auto chosen = outline.dtypes.find(i);
      const DType dtype = chosen != outline.dtypes.end()
                              ? chosen->second
                              : draw_dtype(chooser_, name, offered, /*more_of_the_usual=*/1);
      line_ += fmt::format(" {}", name_of(dtype));
      if (is_quantized(dtype)) {
        const bool may_be_per_channel =
            input_schema(op_, i).channel_axis && !outline.inputs[i].empty();
        const auto fixed = outline.fixed_quantization.find(i);
        line_ += "@" + (fixed != outline.fixed_quantization.end()
                            ? fixed->second
                            : quantizations.own(name, dtype, may_be_per_channel));
      }
      line_ += ":" + shape_text(outline.inputs[i]);
      if (!is_lone_operand(i) || is_packed(dtype)) continue;
      if (const auto constant = draw_constant(chooser_, name, dtype)) line_ += "=" + *constant;
    }
  }

  // One element, of any value, for all those of another input.
  bool is_lone_operand(size_t input) const {
    const std::vector<Shape>& shapes = chooser_.outline.inputs;
    const auto has_one_element = [](const Shape& shape) {
      return std::ranges::count(shape, 1) == std::ssize(shape);
    };
    const Input& schema = input_schema(op_, input);
    return has_one_element(shapes[input]) && !schema.adjust && !schema.constant &&
           !std::ranges::all_of(shapes, has_one_element);
  }

  void add_named_outputs(QuantizationDraw& quantizations) {
    const std::vector<std::vector<DType>>& dtypes = generator_.dtypes_->outputs;
    for (size_t i = 0; i < dtypes.size(); ++i) {
      const Output& schema = op_.outputs[i];
      const DType dtype = draw_dtype(chooser_, schema.name, dtypes[i], /*more_of_the_usual=*/0);
      line_ += fmt::format(" out={}", name_of(dtype));
      if (!is_quantized(dtype)) continue;
      const bool may_be_per_channel = schema.channel_axis && !chooser_.outline.inputs[0].empty();
      line_ += "@" + quantizations.own(schema.name, dtype, may_be_per_channel);
    }
  }

  // What follows "out=", if the first output is to be other than the op makes it.
  std::string other_output() {
    if (!generator_.dtypes_->outputs.empty()) return "";
    const Outline& outline = chooser_.outline;
    TensorType output = case_.signature.outputs[0];
    const bool is_narrow_float = is_float(output.dtype) && output.dtype != DType::f32;
    const bool is_product = case_cost(case_).suits_matrix_units;
    const bool may_widen = is_narrow_float || (is_quantized(output.dtype) && is_product);
    if (outline.may_widen && may_widen && chooser_.one_in("f32 out", is_narrow_float ? 6 : 12)) {
      return "f32";
    }
    const bool is_inherited = !output.quantization.scales.empty();
    if (!is_quantized(output.dtype) || (is_inherited && !outline.may_requantize)) return "";
    constexpr double most_work_to_fit = 2e7;
    const std::optional<Quantization> quantization =
        draw_output_quantization(chooser_, case_, work() <= most_work_to_fit);
    if (!quantization) return "";
    output.quantization = *quantization;
    return element_text(output);
  }

  const Generator& generator_;
  const Op& op_;
  Chooser& chooser_;
  std::string line_;
  Case case_;
};

Generator::Generator(const Op& op, DType dtype, const Catalogue& catalogue, DTypeSet others)
    : op_(op),
      dtype_(dtype),
      others_(others),
      catalogue_(catalogue),
      outline_(op, catalogue),
      dtypes_(find_operand_dtypes(op, dtype, catalogue)) {}

bool Generator::has_cases_of(DTypeSet wanted) const {
  if (!dtypes_) return false;
  if (wanted.contains(dtype_)) return true;
  const auto weight = std::ranges::find(op_.inputs, true, &Input::constant) - op_.inputs.begin();
  if (weight >= std::ssize(dtypes_->inputs)) return false;
  const std::vector<DType>& offered = dtypes_->inputs[weight];
  if (is_float(dtype_) && !op_.inputs[weight].other_dtypes.empty())
    return wanted.contains(offered.front());
  return std::ranges::any_of(offered, [&](DType dtype) { return wanted.contains(dtype); });
}

double Generator::variety() const {
  constexpr int samples = 8;
  constexpr double choices_of_a_convolution = 18;
  Random random(0);
  double choices = 0;
  for (int sample = 0; sample < samples; ++sample) {
    Chooser chooser({}, {}, random, nullptr);
    chooser.case_dtype = dtype_;
    outline_(chooser);
    choices += static_cast<double>(chooser.choices().size()) / samples;
  }
  if (has_constants(op_) || op_.family == "matmul") return 1;
  if (is_quantized(dtype_)) choices += 3 * static_cast<double>(op_.inputs.size());
  return std::min(choices / choices_of_a_convolution, 1.0);
}

Random Generator::random_for(uint64_t seed, uint64_t number, int attempt) const {
  const std::string name = op_.name + (has_other_dtypes() ? " with other dtypes" : "");
  return Random(
      stable_hash(fmt::format("{} {} {} {}", name, name_of(dtype_), number, attempt), seed));
}

std::optional<DrawnCase> Generator::draw(const Recipe& recipe, Random& random,
                                         Domain* domain) const {
  constexpr int most_tries = 20;
  for (int tried = 0; tried < most_tries; ++tried) {
    Chooser chooser({}, recipe.style, random, domain);
    Drafting drafting(*this, chooser);
    if (!settle_sizes(chooser, recipe, [&] { return drafting.redraft(); })) continue;
    if (std::optional<DrawnCase> drawn = drafting.finish(recipe.is_for_timing)) return drawn;
  }
  return std::nullopt;
}

std::optional<DrawnCase> Generator::replay(Choices choices) const {
  Random random(0);
  return complete(std::move(choices), random, {.usual_percent = 100});
}

std::optional<DrawnCase> Generator::complete(Choices choices, Random& random, Style style) const {
  Chooser chooser(std::move(choices), style, random, nullptr);
  Drafting drafting(*this, chooser);
  if (!drafting.redraft()) return std::nullopt;
  return drafting.finish(/*is_for_timing=*/false);
}

std::vector<Generator> generators_of(const Op& op, DType dtype, const Catalogue& catalogue,
                                     DTypeSet wanted) {
  DTypeSet others;
  for (const Input& input : op.inputs) others = others + input.other_dtypes;
  if (!wanted.contains(dtype)) others = others & wanted;
  std::vector<Generator> generators;
  if (!wanted.contains(dtype) && !has_constants(op) && others.empty()) return generators;
  const Generator usual(op, dtype, catalogue);
  if (usual.has_cases_of(wanted)) generators.push_back(usual);
  if (is_float(dtype) && !others.empty() && usual.has_cases_of({dtype})) {
    generators.emplace_back(op, dtype, catalogue, others);
  }
  return generators;
}

}  // namespace assay
