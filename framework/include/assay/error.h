#pragma once

#include <stdexcept>

namespace [[gnu::visibility("default")]] assay {

// Something wrong in what the user gave. The program prints it and exits with status 2.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace assay
