// The comment header of a bare .cl file. docs/adding-a-kernel.md describes it.
#pragma once

#include <assay/plugin.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace assay::opencl_file {

struct Expression {
  std::string text;
  std::string place;  // "my.cl:4"
};

struct Operand {
  std::string name;
  std::optional<AssayDType> dtype = {};  // unset: the one that T stands for
  bool is_optional = false;
};

struct Argument {
  std::string type;  // "int", "uint", "long", "ulong", "float", "local", or "" for a tensor
  Expression value;
};

struct Header {
  plugin::Description description;
  std::vector<Operand> inputs = {{"x"}};
  std::vector<Operand> outputs = {{"y"}};
  std::vector<std::pair<std::string, Expression>> definitions;
  std::vector<Expression> requirements;
  std::vector<Argument> arguments;
  std::vector<Expression> global;
  std::vector<Expression> local;
  std::string options;
};

// Throws std::runtime_error with the file, the line and the cause.
Header parse_header(const std::string& path, std::string_view source);

}  // namespace assay::opencl_file
