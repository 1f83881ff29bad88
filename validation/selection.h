// What a user asks to be run, and the backends that follow from it.
#pragma once

#include "datasets/case_selection.h"
#include "validation/plan.h"

namespace assay {

// The backend under whose name the oracle's results on goldens stand.
inline constexpr std::string_view reference_name = "reference";

struct Selection {
  CaseSelection cases = {};
  BackendOptions backends = {};  // its names may include the reference
  TaskSettings settings = {};

  bool includes_reference() const;
  Goldens goldens() const {
    return includes_reference() ? Goldens::reported : Goldens::reported_if_wrong;
  }
  // A suite's cases of an op or a dtype that a backend lacks are left out, unless the user asked
  // for them.
  Coverage coverage() const;
  // By cases of the user's own, or by a --dtype that only such cases have.
  bool asks_for_unusual_dtypes() const;
};

// The plugins' backends. Throws InputError for a kernel glob that matches nothing.
Backends select_backends(const Selection& selection, const Catalogue& catalogue);
// Throws InputError for an option that no selected kernel would feel, such as --cpu on native ones.
void require_effect(const Selection& selection, const Backends& backends);

// For PlanRequest::unsanitized. Cases that the user gave stay under the sanitizer at any size, so
// there are these only for a suite.
Backends select_unsanitized(Selection selection, const Catalogue& catalogue);

// The selection's cases, less those that no backend is to answer for, which then need not be read.
CaseSelection cases_to_read(const Selection& selection, const Backends& backends,
                            const Catalogue& catalogue);

}  // namespace assay
