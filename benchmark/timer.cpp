#include "benchmark/timer.h"

#include "framework/backend/worker_source.h"

namespace assay {

void Timer::exchange(const std::function<void()>& talk) {
  try {
    worker_->exchange(patience_seconds_, talk);
  } catch (const WorkerFault&) {
    if (!worker_->usable()) worker_.reset();
    throw;
  }
}

protocol::TimingStarted Timer::start(const protocol::StartTiming& request,
                                     std::span<const Tensor> inputs, double patience_seconds) {
  if (!worker_) worker_ = backend_.workers->take();
  patience_seconds_ = patience_seconds;
  protocol::TimingStarted started;
  exchange([&] {
    worker_->send(request);
    for (const Tensor& input : inputs) worker_->send_data(input.bytes());
    started = worker_->receive<protocol::TimingStarted>();
  });
  return started;
}

std::vector<protocol::Sample> Timer::take(const protocol::TakeSamples& request) {
  std::vector<protocol::Sample> samples;
  exchange([&] {
    worker_->send(request);
    samples = worker_->receive<protocol::Samples>().samples;
    if (samples.size() != request.count) throw protocol::Garbage("the wrong number of samples");
  });
  return samples;
}

std::vector<Tensor> Timer::finish(std::span<const TensorType> outputs) {
  std::vector<Tensor> tensors;
  exchange([&] {
    worker_->send(protocol::FinishTiming{});
    for (const TensorType& type : outputs)
      worker_->receive_data(tensors.emplace_back(type).bytes());
    worker_->receive_ok();
  });
  return tensors;
}

}  // namespace assay
