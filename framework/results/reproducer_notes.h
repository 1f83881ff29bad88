// What a failure's `note` says of its reproducer. One that has failed in every try gets no note.
#pragma once

#include <assay/result.h>

#include <string>
#include <vector>

namespace assay {

void note_untried(Result& result);
void note_intermittent(Result& result, int failures, int tries);

bool is_untried(const Result& result);

// For the lines of Result::history, which are only a guess where the reproducer is untried.
std::string history_label(const Result& result);
// The first few of those lines, and how many are left out.
std::vector<std::string> abridged_history(const Result& result);

}  // namespace assay
