#pragma once

#include <string>
#include <vector>

#include "framework/case/case.h"

namespace assay {

struct Shard {
  int index = 0;  // from 1; 0 for a run that is not sharded
  int count = 0;
};

// From "I/N", or from "" for the whole run. Throws InputError.
Shard parse_shard(const std::string& text);

// One of the parts into which `inner` divides `outer`. Either may be the whole.
Shard shard_within(Shard outer, Shard inner);

// Leaves the shard's cases, and gives the others.
std::vector<Case> keep_shard(std::vector<Case>& cases, Shard shard);

}  // namespace assay
