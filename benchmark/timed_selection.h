// What a selection means to bench and tune.
#pragma once

#include "validation/selection.h"

namespace assay {

// Throws InputError if instructions are asked for where there is no emulator to count them.
void check_instrument(const BackendOptions& options);

// The selection's backends, less the default ones whose instructions are asked for and cannot be
// counted. Throws InputError if the user named such a one.
Backends select_timed_backends(const Selection& selection, const Catalogue& catalogue);

// Those named; or else the suite quick, or operators where the user has narrowed the choice.
CaseList select_timed_cases(const Selection& selection, const Registry& registry,
                            std::span<const Backend> backends);

}  // namespace assay
