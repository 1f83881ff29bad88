// The generated cases that a suite has whatever the kernel.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "datasets/generation/generation.h"
#include "datasets/generation/generator.h"

namespace assay {

// The cases of an op and dtype are numbered. A suite has the first few, and a kernel may get more.
std::optional<DrawnCase> numbered_case(const Generator& generator, uint64_t seed, int64_t number);

// Of each op's dtypes that are wanted, or whose weights may be of one. Throws InputError.
std::vector<Case> generated_cases(std::span<const Op* const> ops, DTypeSet wanted,
                                  const Catalogue& catalogue, const Generation& generation);

}  // namespace assay
