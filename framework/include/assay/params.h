#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace [[gnu::visibility("default")]] assay {

// A parameter in an op's schema.
struct Param {
  enum class Kind : uint8_t { integer, real, flag, word };
  static constexpr int any_length = -1;

  std::string name;
  Kind kind = Kind::integer;
  // The default, as a case line would spell it. Without one the parameter is required. "" is an
  // empty list, for a default that the op's `resolve` works out from the shapes.
  std::optional<std::string> fallback = {};
  // One number in a case line stands for a whole list of fixed length.
  int length = 1;
  std::vector<std::string> words = {};
  std::string summary = {};
};

// Numbers and flags are in both lists, as in AssayParam.
struct ParamValue {
  std::string name;
  std::vector<int64_t> integers = {};
  std::vector<double> reals = {};
  std::string word = {};

  bool operator==(const ParamValue&) const = default;
};

// A case's value for every parameter of its op, in the schema's order.
struct Params {
  std::vector<ParamValue> values;

  const std::vector<int64_t>& integers(std::string_view name) const;
  const std::vector<double>& reals(std::string_view name) const;
  int64_t integer(std::string_view name) const { return integers(name).at(0); }
  double real(std::string_view name) const { return reals(name).at(0); }
  bool flag(std::string_view name) const { return integer(name) != 0; }
  const std::string& word(std::string_view name) const;

  void set_integers(std::string_view name, std::vector<int64_t> integers);
  void set_reals(std::string_view name, std::vector<double> reals);
};

}  // namespace assay
