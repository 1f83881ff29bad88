// An elementwise op in a few lines: give what it does to one element, and get the whole Op.
#pragma once

#include <assay/op.h>

#include <cstdint>
#include <string>
#include <vector>

namespace [[gnu::visibility("default")]] assay {

// y = f(x). Fields that Op has too mean the same there.
struct Unary {
  std::string name;
  std::string summary;
  std::string bound;
  // The true result for a real value, and the error that a correct kernel may have.
  Bounded (*function)(double x, const Call&) = nullptr;
  // Set if the op makes sense for integers. Unsigned, so that overflow wraps.
  uint64_t (*integer)(int64_t x, const Call&) = nullptr;
  std::vector<Param> params = {};
  // Throws InputError for parameters that make no sense.
  void (*check)(const Params&) = nullptr;
  // The result is x or a constant, so it keeps x's quantization.
  bool selects = false;
  DTypeSet dtypes = float_dtypes + q8_dtypes;
  // A fill inside the op's domain, which most cases and the benchmarks use.
  Fill usual_fill = Fill::uniform;
  CaseHints hints = {};
  ContractWords contract_words = {};
};

// An op of the family "unary".
Op unary_op(Unary unary);

// One element of an input.
struct InputElement {
  const Tensor& tensor;
  int64_t index;

  double real() const { return tensor.real(index); }
  int64_t integer() const { return tensor.integer(index); }
};

// y = f(a, b), for two operands of one dtype that broadcast as in NumPy. Fields mean what they do
// in Unary and Op.
struct Binary {
  std::string name;
  std::string summary;
  std::string bound;
  Bounded (*function)(double a, double b, const Call&) = nullptr;
  uint64_t (*integer)(uint64_t a, uint64_t b) = nullptr;
  // In place of those two, for an op that compares or copies elements of any dtype.
  Bounded (*element)(InputElement a, InputElement b, const Call&) = nullptr;
  std::vector<Param> params = {};
  void (*check)(const Params&) = nullptr;
  // The result is a or b, so it keeps a's quantization.
  bool selects = false;
  // The result is a bool.
  bool compares = false;
  DTypeSet dtypes = float_dtypes + q8_dtypes;
  std::vector<Fill> fills = {Fill::uniform, Fill::exact,    Fill::sweep, Fill::extremes,
                             Fill::special, Fill::outliers, Fill::sparse};
  CaseHints hints = {};
  ContractWords contract_words = {};
};

// An op of the family "binary".
Op binary_op(Binary binary);

}  // namespace assay
