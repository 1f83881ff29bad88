// What a kernel declares about the values that it takes and the way that it computes.
#pragma once

#include <assay/op.h>

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace assay {

struct ValueRange {
  double low = -HUGE_VAL;
  double high = HUGE_VAL;

  // NaN is in no domain.
  bool contains(double value) const { return low <= value && value <= high; }
  bool is_empty() const { return low > high; }
  bool operator==(const ValueRange&) const = default;
};

struct Contract {
  // From its traits and fields.
  bool finite_only = false;
  bool narrow_accumulator = false;
  bool symmetric_weights = false;
  double slack = 1;
  DTypeSet dtypes = all_dtypes;

  // From its line of words, each under what stands before its "=".
  std::map<std::string, ValueRange> domains = {};             // "domain", "domain.b"
  std::map<std::string, double> limits = {};                  // "ulp", "abs.f16", "exp.ulp"
  std::map<std::string, std::set<std::string>> choices = {};  // "rounds", "operands"

  // 0 if it has no such word.
  double limit(const std::string& key) const;
  // Of "ulp" or "abs", with the word for that dtype alone.
  double limit(const std::string& key, DType dtype) const;
  bool chooses(const std::string& key, std::string_view value) const;
  // That of the op's input with this index, or null.
  const ValueRange* domain_of(const Op& op, size_t input) const;

  bool operator==(const Contract&) const = default;
};

// In one spelling and order: {"domain=-87,88", "ulp=200"}.
std::vector<std::string> words_of(const Contract& contract);
std::string contract_line(const Contract& contract);

// It allows what either does. Throws InputError if their domains have nothing in common.
Contract with_words(Contract contract, const Contract& added);

// What `after` allows and `before` did not: "rounds=sum", "ulp=4 -> ulp=8".
std::vector<std::string> loosened_words(const Contract& before, const Contract& after);

}  // namespace assay
