// Measures outputs against the oracle, and judges them as `assay validate` would.
#pragma once

#include <span>

#include "benchmark/accuracy/cell.h"
#include "benchmark/accuracy/evaluation.h"
#include "framework/results/accuracy.h"
#include "validation/element.h"

namespace assay {

class ErrorMeter {
 public:
  // `fitted` must outlive this.
  ErrorMeter(const Case& fitted, const Contract& contract);

  // Adds each element to the cell of its rank. The ranks rise, and the cells hold them all.
  void add(const Evaluation& evaluation, std::span<const Rank> ranks, std::span<Cell> cells) const;

  ErrorScale scale() const;
  // Of float inputs.
  std::vector<SpecialValue> special_values(const Evaluation& evaluation) const;

 private:
  struct Element;

  Call call_on(std::span<const Tensor> inputs, const TensorType& output) const;
  Bounded answer_for(double x, double b) const;
  bool is_flushed_input(const Element& element) const;
  bool is_flushed_output(const Element& element, double error) const;
  double ulp_at(double value) const;
  double error_of(const Element& element) const;
  double unexplained_part(const Element& element, double error) const;
  void add_element(const Element& element, double ratio, Cell& cell) const;
  void note_truth(const Element& element, Cell& cell) const;

  const Case& case_;
  Arithmetic arithmetic_;
  ElementRule derived_;   // without the contract's `ulp` and `abs`
  ElementRule declared_;  // with them
  bool declares_errors_;
  const DTypeInfo& output_;
  bool is_binary_;
  bool in_steps_;
  double step_;
  ValueRange output_range_;  // of its finite real values
  double least_normal_input_;
};

}  // namespace assay
