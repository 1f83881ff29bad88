// Sinks that save a run, which must outlive them. They throw InputError at once for a path that
// cannot be written.
#pragma once

#include <memory>
#include <string>

#include "framework/results/result_sink.h"

namespace assay {

// Saves now and then on the way too, so that a run which is killed keeps most of its results.
std::unique_ptr<ResultSink> json_sink(const std::string& path, const Results& run);
std::unique_ptr<ResultSink> junit_sink(const std::string& path, const Results& run);

}  // namespace assay
