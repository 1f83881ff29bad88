#include "framework/contract/activation_rules.h"

#include "framework/support/text.h"

namespace assay {

ActivationRule parse_activation_rule(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '/');
  if (parts.size() != 2) {
    refuse("'{}' should read int8/SPAN or uint8/SPAN, where SPAN is a count or row, as in int8/32",
           excerpt(text));
  }
  if (parts[0] != "int8" && parts[0] != "uint8")
    refuse_unknown("type", parts[0], std::vector<std::string>{"int8", "uint8"});
  ActivationRule rule{.has_zero_point = parts[0] == "uint8"};
  if (parts[1] == "row") return rule;
  const bool is_count = !parts[1].empty() && parts[1].find_first_not_of("0123456789") == text.npos;
  if (is_count) rule.span = parse_integer(parts[1]);
  if (rule.span < 1 || rule.span > INT32_MAX) {
    refuse("the span must be a count from 1, or row, not '{}'", excerpt(parts[1]));
  }
  return rule;
}

std::string rule_text(const ActivationRule& rule) {
  const std::string span =
      rule.span == ActivationRule::whole_row ? "row" : std::to_string(rule.span);
  return fmt::format("{}/{}", rule.has_zero_point ? "uint8" : "int8", span);
}

std::vector<ActivationRule> activation_rules(const Contract& contract) {
  using Scale = ActivationRule::Scale;
  std::vector<ActivationRule> rules;
  const auto declared = contract.choices.find("activations");
  if (declared == contract.choices.end()) return rules;
  for (const std::string& text : declared->second) {
    ActivationRule rule = parse_activation_rule(text);
    rules.push_back(rule);
    if (!contract.chooses("activation_scale", "f16")) continue;
    for (const Scale scale : {Scale::f16_after_codes, Scale::f16_before_codes}) {
      rule.scale = scale;
      rules.push_back(rule);
    }
  }
  return rules;
}

}  // namespace assay
