#include "framework/contract/contract_parser.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "framework/contract/activation_rules.h"
#include "framework/contract/vocabulary.h"
#include "framework/support/text.h"

namespace assay {
namespace {

struct TypedWord {
  std::string key;
  std::vector<std::string> values = {};
};

bool is_blank(unsigned char letter) { return std::isspace(letter) != 0; }

// In lower case, with single spaces, and none beside "=", "," or "/".
std::string tightened(std::string_view line) {
  const auto joins = [](char letter) { return letter == '=' || letter == ',' || letter == '/'; };
  std::string tight;
  bool after_blank = false;
  for (const char letter : lower_case(line)) {
    if (!is_blank(letter)) {
      if (after_blank && !tight.empty() && !joins(letter) && !joins(tight.back())) tight += ' ';
      tight += letter;
    }
    after_blank = is_blank(letter);
  }
  return tight;
}

// A comma may stand between two words too.
std::vector<TypedWord> typed_words(std::string_view line) {
  const std::string tight = tightened(line);
  std::vector<TypedWord> words;
  for (const std::string_view group : split(tight, ' ')) {
    bool has_key = false;
    for (std::string_view piece : split(group, ',')) {
      const size_t equals = piece.find('=');
      if (equals != piece.npos || !has_key) {
        words.push_back({std::string(piece.substr(0, equals))});
        piece.remove_prefix(equals == piece.npos ? piece.size() : equals + 1);
        has_key = true;
      }
      if (!piece.empty()) words.back().values.emplace_back(piece);
    }
  }
  return words;
}

ValueRange parse_domain(const TypedWord& typed) {
  if (typed.values.size() != 2) refuse("it takes two limits, as in {}=-87,88", typed.key);
  const ValueRange domain{parse_real(typed.values[0]), parse_real(typed.values[1])};
  if (!(domain.low <= domain.high)) refuse("its limits must be numbers, the lower one first");
  return domain;
}

double parse_limit(const TypedWord& typed) {
  if (typed.values.size() != 1) refuse("it takes one number");
  const double limit = parse_real(typed.values[0]);
  if (!std::isfinite(limit) || limit < 0) refuse("it takes a finite number from 0 up");
  return limit;
}

std::set<std::string> parse_choice(const TypedWord& typed, const Word& word) {
  if (typed.values.empty()) refuse("it takes a value, as in {}={}", word.key, word.values.front());
  std::set<std::string> values;
  for (const std::string& value : typed.values) {
    if (word.kind == WordKind::activations) {
      values.insert(rule_text(parse_activation_rule(value)));
      continue;
    }
    if (std::ranges::count(word.values, value) == 0) refuse_unknown("value", value, word.values);
    values.insert(value);
  }
  return values;
}

template <typename Value>
void set_once(std::map<std::string, Value>& by_key, const std::string& key, const Value& value) {
  if (by_key.try_emplace(key, value).first->second != value) refuse("it has two different values");
}

void add_word(const TypedWord& typed, const Word& word, Contract& contract) {
  if (word.kind == WordKind::domain) {
    set_once(contract.domains, word.is_variant ? "domain" : word.key, parse_domain(typed));
  } else if (word.kind == WordKind::limit) {
    set_once(contract.limits, word.key, parse_limit(typed));
  } else {
    contract.choices[word.key].merge(parse_choice(typed, word));
  }
}

// A value that stands alone, such as "tf32", is nearest to its whole word.
[[noreturn]] void refuse_key(const TypedWord& typed, std::span<const Word> vocabulary) {
  std::vector<std::string> keys;
  for (const Word& word : vocabulary) {
    if (std::ranges::count(word.values, typed.key) > 0) {
      refuse("unknown word '{0}'; did you mean '{1}={0}'?", typed.key, word.key);
    }
    if (!word.is_variant || typed.key.starts_with(word.key.substr(0, word.key.find('.') + 1))) {
      keys.push_back(word.key);
    }
  }
  const std::vector<Word> all = whole_vocabulary();
  if (std::ranges::count(all, typed.key, &Word::key) == 0) refuse_unknown("word", typed.key, keys);
  refuse("'{}' means nothing for this op; did you mean '{}'?", typed.key,
         nearest_name(typed.key, keys));
}

Contract parse_words(std::span<const TypedWord> words, std::span<const Word> vocabulary) {
  Contract contract;
  for (const TypedWord& typed : words) {
    const auto word = std::ranges::find(vocabulary, typed.key, &Word::key);
    if (word == vocabulary.end()) refuse_key(typed, vocabulary);
    with_context(word->key, [&] { add_word(typed, *word, contract); });
  }
  return contract;
}

std::string trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return std::string(text);
}

}  // namespace

Contract parse_contract(std::string_view line, const Op& op) {
  if (line.empty()) return {};
  try {
    return parse_words(typed_words(line), vocabulary_of(op));
  } catch (const InputError& error) {
    refuse("{}\n{} takes: {}", error.what(), op.name, vocabulary_text(op));
  }
}

Contract parse_stored_contract(std::string_view line) {
  if (line.empty()) return {};
  const std::vector<TypedWord> words = typed_words(line);
  static const std::vector<Word> of_all_ops = whole_vocabulary();
  std::vector<Word> vocabulary = of_all_ops;
  for (const TypedWord& typed : words) {
    if (typed.key.starts_with("domain.")) vocabulary.push_back({typed.key, WordKind::domain});
  }
  return parse_words(words, vocabulary);
}

ContractOption parse_contract_option(std::string_view text) {
  const size_t colon = text.rfind(':');
  ContractOption option{.text = std::string(text)};
  if (colon != text.npos) {
    option.words = trimmed(text.substr(colon + 1));
    for (const std::string_view glob : split(text.substr(0, colon), ',')) {
      option.globs.push_back(trimmed(glob));
    }
    std::erase(option.globs, "");
  }
  if (option.globs.empty() || option.words.empty()) {
    refuse("expected 'KERNEL_GLOB: WORDS', as in 'my_exp: ulp=8', not '{}'", excerpt(text));
  }
  return option;
}

}  // namespace assay
