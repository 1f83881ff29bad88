// A header's expressions, evaluated for one case. All errors are std::runtime_error.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "opencl/file/header.h"

namespace mu {
class Parser;
}

namespace assay::opencl_file {

void check_syntax(const std::string& text);
double constant_value(const std::string& text);

class Evaluator {
 public:
  // Knows the header's tensors and definitions, and the call's parameters. `group_limit` is
  // called only by an expression that names it.
  Evaluator(const Header& header, const plugin::Call& call, std::function<size_t()> group_limit);
  double operator()(const Expression& expression) const;

 private:
  std::shared_ptr<mu::Parser> parser_;
};

}  // namespace assay::opencl_file
