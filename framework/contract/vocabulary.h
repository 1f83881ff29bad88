// The words of contracts, and which of them an op takes.
#pragma once

#include <assay/op.h>

#include <string>
#include <string_view>
#include <vector>

namespace assay {

// `activations` is a choice among more values than can be listed.
enum class WordKind : uint8_t { domain, limit, choice, activations };

struct Word {
  std::string key;
  WordKind kind;
  std::vector<std::string> values = {};  // of a choice, or examples of them
  // It is another word, for one dtype or under its full name, so lists leave it out.
  bool is_variant = false;
};

std::vector<Word> vocabulary_of(const Op& op);
// Of all ops together, but for the domains of named inputs.
std::vector<Word> whole_vocabulary();
// "domain=LO,HI ulp=N abs=E rounds=sum,partials"
std::string vocabulary_text(const Op& op);

std::string_view name_of(RoundingPoint point);
// "exp.ulp"
std::string function_key(Function function);
// "ulp.f16"
std::string key_for_dtype(std::string_view key, DType dtype);
// "domain" for the first input, and "domain.b" for another.
std::string domain_key(const Op& op, size_t input);

}  // namespace assay
