#pragma once

#include <assay/plugin.h>

#include <cfenv>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "framework/protocol/channel.h"
#include "framework/worker/affinity.h"
#include "framework/worker/kernel_context.h"
#include "framework/worker/private_code.h"
#include "framework/worker/target_table.h"
#include "framework/worker/timed_session.h"
#include "framework/worker/tracing/tracer.h"

namespace assay::worker {

// Answers assay's requests, one at a time.
class Server {
 public:
  // The interpreter is null unless the worker runs inside one.
  Server(protocol::Channel& channel, Interpreter* interpreter);

  // Answers the next request, and says how it ended. Throws Closed and Garbage.
  protocol::Completion serve();

 private:
  struct OpenTarget {
    explicit OpenTarget(std::unique_ptr<Target> opened)
        : target(std::move(opened)), arenas(*target) {}

    std::unique_ptr<Target> target;
    Arenas arenas;
  };

  // False where the reply is to be a Completion.
  bool answer(protocol::Frame frame);
  protocol::Plugin load(const protocol::LoadPlugin& request);
  KernelContext context_for(const protocol::CallSpec& call);
  void take_pools(const protocol::GivePools& request);
  TimedSession& start_timing(const protocol::StartTiming& request);
  TimedSession& timed();

  protocol::Channel& channel_;
  Interpreter* interpreter_;
  const AssayPlugin* plugin_ = nullptr;
  size_t libraries_seen_ = count_loaded_libraries();  // by make_code_private, or the worker's own
  Tracer tracer_;
  Affinity affinity_;
  std::fenv_t float_settings_ = {};
  std::map<const TargetType*, OpenTarget> targets_;
  Pools pools_;
  std::optional<TimedSession> timed_;
};

}  // namespace assay::worker
