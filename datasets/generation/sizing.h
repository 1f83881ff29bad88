// Brings a generated case to the cost that its recipe asks for.
#pragma once

#include <functional>
#include <optional>

#include "datasets/generation/chooser.h"
#include "datasets/generation/recipe.h"

namespace assay {

// Makes the case of the present choices. Gives its work, or nothing if the op refuses it.
using Redraft = std::function<std::optional<double>()>;

// Shrinks sizes until the case is cheap, then grows a few, so that it is large in those alone. Ends
// with a redraft. False if that is refused, or no case is cheap enough.
bool settle_sizes(Chooser& chooser, const Recipe& recipe, const Redraft& redraft);

}  // namespace assay
