#include "framework/worker/targets/cuda_gate.h"

#include <condition_variable>
#include <mutex>

namespace assay::worker::cuda {

struct Gate::State {
  std::chrono::milliseconds timeout;
  std::mutex mutex = {};
  std::condition_variable opening = {};
  bool is_open = false;
  bool gave_way = false;
  // The driver's thread may come to the gate after the Gate is gone.
  std::shared_ptr<State> kept_for_driver = {};
};

Gate::Gate(Stream stream, std::chrono::milliseconds timeout) : state_(new State{timeout}) {
  state_->kept_for_driver = state_;
  const auto hold = [](void* held) {
    const std::shared_ptr<State> state = std::move(static_cast<State*>(held)->kept_for_driver);
    std::unique_lock lock(state->mutex);
    state->gave_way =
        !state->opening.wait_for(lock, state->timeout, [&] { return state->is_open; });
  };
  enqueue_host_call(stream, hold, state_.get());
}

bool Gate::open() {
  const std::lock_guard lock(state_->mutex);
  state_->is_open = true;
  state_->opening.notify_one();
  return !state_->gave_way;
}

}  // namespace assay::worker::cuda
