#pragma once

#include <string>
#include <utility>

#include "framework/protocol/messages.h"

namespace assay::worker {

// Thrown to end a request early. It becomes the reply.
struct Stop {
  protocol::Completion completion;
};

[[noreturn]] inline void decline(std::string reason) {
  throw Stop{{protocol::Ending::unsupported, std::move(reason)}};
}

[[noreturn]] inline void fail(std::string reason) {
  throw Stop{{protocol::Ending::failed, std::move(reason)}};
}

// For a fault after which this process cannot be trusted.
[[noreturn]] inline void crash(std::string reason) {
  throw Stop{
      {.ending = protocol::Ending::crashed, .message = std::move(reason), .needs_replacing = true}};
}

}  // namespace assay::worker
