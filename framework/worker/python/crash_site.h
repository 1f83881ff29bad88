#pragma once

namespace assay::worker {

// From here on the message of a crash names the user's line of Python. On that signal, Python's
// faulthandler writes its stack to the pipe that `descriptor` reads.
void report_crash_sites(int signal, int descriptor);

}  // namespace assay::worker
