#include "cli/pattern.h"

#include <re2/re2.h>

#include "framework/support/text.h"

namespace assay {

Pattern::Pattern(const std::string& expression)
    : compiled_(std::make_shared<RE2>(expression, RE2::Quiet)) {
  if (!compiled_->ok()) refuse("--filter: not a regular expression: {}", compiled_->error());
}

bool Pattern::found_in(const std::string& text) const {
  return RE2::PartialMatch(text, *compiled_);
}

}  // namespace assay
