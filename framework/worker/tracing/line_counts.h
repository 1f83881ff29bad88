// A library built with --coverage writes its counts for gcov as the process exits, so a crash or a
// hang would lose those of every case that the worker had run. A second process guards against
// that: it holds a copy of them, which it writes if the worker ends in any other way.
#pragma once

namespace assay::worker {

// Starts that process, if a library that is loaded has such counts. Otherwise the rest do nothing.
void guard_line_counts();
bool has_line_counts();

// Renews the copy. No function of the library may be halfway, since gcov works most counts out from
// others, and would then give some to lines that never ran.
void save_line_counts();
// For the handler of a fatal signal.
void rescue_line_counts(int signal);
// Whether the worker is exiting, and so writes them itself.
bool is_writing_line_counts();

}  // namespace assay::worker
