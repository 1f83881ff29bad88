#pragma once

#include <assay/op.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace assay {

// Values that a case line gives for a tensor.
struct Values {
  std::shared_ptr<const Tensor> tensor = {};  // null: none were given
  std::string file = {};                      // the .npy file that they came from, if any
};

struct Within {
  double absolute = 0;
  double relative = 0;
};

struct Case {
  const Op* op = nullptr;
  // Resolved, except that an output's quantization is empty until it has been fitted.
  Signature signature;
  std::vector<Values> values;  // one for each input
  // For each output, whether its dtype or quantization is other than the op would give it.
  std::vector<bool> stated;
  // Goldens: none, or one for each output, flat. That of a counted output may be short.
  std::vector<Values> expect;
  Within within;
  std::optional<Fill> fill;
  std::optional<uint64_t> seed;

  // Labels, which do not change the case.
  std::string name;
  int64_t count = 1;
  std::string source;      // "my.cases:3", or an ONNX test folder
  std::string origin;      // the file or folder to name in a reproducer
  bool generated = false;  // drawn from the op's schema, so nobody asked for this very case
  // BACKEND/KERNEL of the only kernels that it is for, if it was drawn to fit them.
  std::vector<std::string> made_for;
};

// The schema's entry for an input, which for a repeated input is the last.
const Input& input_schema(const Op& op, size_t index);
// "b", or "x[2]" for a repeated input.
std::string input_name(const Op& op, size_t index);

bool has_constants(const Op& op);
// Whether the parameter's integers are the numbers of axes, to go by its name.
bool names_axes(const Param& param);

DType case_dtype(const Case& test_case);
// Whether the input's dtype is among its Input::other_dtypes.
bool has_other_dtype(const Case& test_case, size_t input);
Cost case_cost(const Case& test_case);
// Whether any input is filled by a pattern.
bool needs_fill(const Case& test_case);
// Whether the line gives the values of any input.
bool has_given_values(const Case& test_case);

std::string_view name_of(Fill fill);
Fill parse_fill(std::string_view name);

}  // namespace assay
