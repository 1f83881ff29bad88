// Sinks that save a run, which must outlive them. Each result is in the file from the moment that
// it is kept, and until the run has finished the file says that it has not.
#pragma once

#include <memory>
#include <string>

#include "framework/results/result_sink.h"

namespace assay {

std::unique_ptr<ResultSink> json_sink(const std::string& path, const Results& run);
std::unique_ptr<ResultSink> junit_sink(const std::string& path, const Results& run);

}  // namespace assay
