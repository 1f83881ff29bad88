#include "opencl/file/evaluator.h"

#include <muParser.h>

#include <cmath>
#include <utility>

#include "opencl/file/operands.h"

namespace assay::opencl_file {
namespace {

// muParser's functions take only numbers, so a tensor's name stands for its place in this list.
thread_local std::vector<plugin::Tensor> tensors;
thread_local std::function<size_t()> ask_group_limit;

const plugin::Tensor& tensor_at(double place) {
  if (!(place >= 0 && place < static_cast<double>(tensors.size())))
    throw mu::ParserError("expected a tensor's name");
  return tensors[static_cast<size_t>(place)];
}

plugin::BlockSize block_of(double place) { return plugin::block_size(tensor_at(place).dtype()); }

int axis_of(const plugin::Tensor& tensor, double axis, int past_end = 0) {
  plugin::require(axis >= -tensor.rank() && axis < tensor.rank() + past_end,
                  "a tensor lacks an axis that the header names");
  return static_cast<int>(axis < 0 ? axis + tensor.rank() : axis);
}

double size(const double* arguments, int count) {
  const plugin::Tensor& tensor = tensor_at(arguments[0]);
  return static_cast<double>(
      tensor.size(count > 1 ? axis_of(tensor, arguments[1], 1) : 0,
                  count > 2 ? axis_of(tensor, arguments[2], 1) : tensor.rank()));
}

std::shared_ptr<mu::Parser> make_parser() {
  auto parser = std::make_shared<mu::Parser>();
  parser->EnableOptimizer(false);
  parser->DefineFun("size", size);
  parser->DefineFun("rank", +[](double x) -> double { return tensor_at(x).rank(); });
  parser->DefineFun("scale", +[](double x) -> double { return tensor_at(x).scale(); });
  parser->DefineFun("zero_point", +[](double x) -> double { return tensor_at(x).zero_point(); });
  parser->DefineFun(
      "dim", +[](double x, double axis) {
        return static_cast<double>(tensor_at(x).dim(axis_of(tensor_at(x), axis)));
      });
  parser->DefineFun(
      "stride", +[](double x, double axis) {
        return static_cast<double>(tensor_at(x).stride(axis_of(tensor_at(x), axis)));
      });
  parser->DefineFun(
      "block_elements", +[](double x) { return static_cast<double>(block_of(x).elements); });
  parser->DefineFun(
      "block_bytes", +[](double x) { return static_cast<double>(block_of(x).bytes); });
  parser->DefineFun("group_limit", +[] { return static_cast<double>(ask_group_limit()); });
  parser->DefineFun("floor", +[](double value) { return std::floor(value); });
  parser->DefineFun("ceil", +[](double value) { return std::ceil(value); });
  parser->DefineFun("mod", +[](double value, double step) { return std::fmod(value, step); });
  parser->DefineFun(
      "round_up", +[](double value, double step) { return std::ceil(value / step) * step; });
  return parser;
}

template <typename Step>
auto reporting(const std::string& prefix, Step step) {
  try {
    return step();
  } catch (const mu::ParserError& error) {
    throw std::runtime_error(prefix + error.GetMsg());
  }
}

// `stride=2,1` gives stride_0 and stride_1, and `mode=linear` gives mode_linear.
void define_param(mu::Parser& parser, const AssayParam& param) {
  const std::string name = param.name;
  if (param.word != nullptr && *param.word != '\0') parser.DefineConst(name + "_" + param.word, 1);
  if (param.count == 1 && parser.GetFunDef().count(name) == 0)
    parser.DefineConst(name, param.reals[0]);
  for (int i = 0; i < param.count; ++i)
    parser.DefineConst(name + "_" + std::to_string(i), param.reals[i]);
}

}  // namespace

void check_syntax(const std::string& text) {
  reporting("'" + text + "': ", [&] {
    const std::shared_ptr<mu::Parser> parser = make_parser();
    parser->SetExpr(text);
    parser->GetUsedVar();
  });
}

double constant_value(const std::string& text) {
  return reporting("", [&] {
    mu::Parser parser;
    parser.SetExpr(text);
    return parser.Eval();
  });
}

Evaluator::Evaluator(const Header& header, const plugin::Call& call,
                     std::function<size_t()> group_limit)
    : parser_(make_parser()) {
  ask_group_limit = std::move(group_limit);
  tensors.clear();
  reporting("", [&] {
    const auto define = [&](const Operand& operand, const plugin::Tensor& tensor) {
      parser_->DefineConst(operand.name, static_cast<double>(tensors.size()));
      tensors.push_back(tensor);
    };
    for (int i = 0; i < call.raw().param_count; ++i) define_param(*parser_, *call.raw().params[i]);
    for (int i = 0; i < std::ssize(header.inputs); ++i)
      define(header.inputs[i], input_or_empty(call, i));
    for (int i = 0; i < call.output_count(); ++i) define(header.outputs[i], call.output(i));
    // The words that the case did not choose are 0.
    parser_->SetVarFactory(
        [](const char* name, void* raw) {
          static double unchosen = 0;
          const auto& given = *static_cast<const AssayCall*>(raw);
          for (int i = 0; i < given.param_count; ++i) {
            const AssayParam& param = *given.params[i];
            if (param.word != nullptr && *param.word != '\0' &&
                std::string_view(name).starts_with(param.name + std::string("_"))) {
              return &unchosen;
            }
          }
          throw mu::ParserError(std::string("unknown name ") + name);
        },
        const_cast<AssayCall*>(&call.raw()));
    for (const auto& [name, expression] : header.definitions)
      parser_->DefineConst(name, (*this)(expression));
  });
}

double Evaluator::operator()(const Expression& expression) const {
  return reporting(expression.place + ": ", [&] {
    parser_->SetExpr(expression.text);
    return parser_->Eval();
  });
}

}  // namespace assay::opencl_file
