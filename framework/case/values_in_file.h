// Values that stay in a larger file, as a model's weights do. A line gives them as FILE@OFFSET, and
// their Values have that for a file and no tensor. They are read each time that they are needed, so
// a run on every weight of a model holds only those of the cases in hand.
#pragma once

#include "framework/case/case.h"

namespace assay {

inline bool is_given(const Values& values) { return values.tensor || !values.file.empty(); }

Values values_in_file(const std::string& path, uint64_t offset);
// Whether the text after a tensor's "=" has that form.
bool names_place_in_file(std::string_view text);

// These three throw InputError if the file cannot be read, or ends too soon.

// A relative path starts from `folder`.
Values parse_place_in_file(std::string_view text, const TensorType& type,
                           const std::string& folder);
// Of any given values, wherever they are.
Tensor read_given(const Values& values, const TensorType& type);
// Null if none are given.
std::shared_ptr<const Tensor> given_tensor(const Case& test_case, size_t input);

}  // namespace assay
