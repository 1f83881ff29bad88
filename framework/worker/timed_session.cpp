#include "framework/worker/timed_session.h"

#include <algorithm>
#include <utility>

#include "framework/support/stopwatch.h"

namespace assay::worker {
namespace {

std::vector<InputData> read_inputs(protocol::Channel& channel, const protocol::CallSpec& call) {
  std::vector<InputData> inputs;
  for (const protocol::TensorSpec& spec : call.inputs) inputs.emplace_back(channel, spec);
  return inputs;
}

size_t copies_for(const std::vector<Layout>& layouts, uint64_t cold_bytes) {
  constexpr size_t most_copies = 8;
  size_t bytes = 1;
  for (const Layout& layout : layouts) bytes += layout.spec().constant ? 0 : layout.extent();
  return cold_bytes == 0 ? 1 : std::min<size_t>(2 * cold_bytes / bytes + 1, most_copies);
}

}  // namespace

TimedSession::TimedSession(const KernelContext& context, protocol::StartTiming request)
    : context_(context),
      request_(std::move(request)),
      inputs_(read_inputs(context.channel, request_.call)),
      layouts_(layouts_of(request_.call, {})),
      positions_(copies_for(layouts_, request_.cold_bytes), std::vector<size_t>(layouts_.size())),
      invocation_(context.kernel, request_.call, layouts_, context.target) {
  placed_.reserve(positions_.size() * layouts_.size());
  place_tensors(true);
  Stopwatch stopwatch;
  invocation_.prepare();
  started_.prepare_ns = stopwatch.nanoseconds();
  place_tensors(false);
  switch_to(0);

  stopwatch = {};
  invocation_.load();
  invocation_.run();
  invocation_.wait();
  invocation_.store();
  invocation_.wait();
  started_.first_run_ns = stopwatch.nanoseconds();
  started_.workspace_bytes = invocation_.workspace_bytes();
  if (!context_.target_traits.uses_device) return;
  started_.device_bytes = started_.workspace_bytes;
  for (const Layout& layout : layouts_) started_.device_bytes += layout.extent();
}

void TimedSession::place_tensors(bool constants) {
  const Run run{.nan_canaries = (context_.kernel.traits & ASSAY_FINITE_ONLY) == 0};
  for (size_t slot = 0; slot < layouts_.size(); ++slot) {
    if (layouts_[slot].spec().constant != constants) continue;
    PlacementRules rules = context_.placement_rules(request_.call, slot, run);
    rules.guarded = false;
    // Tensors that all start at one offset in their pages would compete for the same cache sets.
    rules.skew = slot % 4 * 1024;
    for (size_t copy = 0; copy < positions_.size(); ++copy) {
      if (copy == 0 || !constants) {
        placed_.emplace_back(layouts_[slot], context_.arenas.at(slot, copy), rules);
        if (slot < inputs_.size()) {
          placed_.back().write(inputs_[slot].bytes());
        } else {
          placed_.back().poison();
        }
      }
      positions_[copy][slot] = placed_.size() - 1;
    }
    tensor(slot).bind(invocation_.tensor(slot));
  }
  invocation_.wait();
}

void TimedSession::switch_to(size_t copy) {
  copy_ = copy;
  for (size_t slot = 0; slot < layouts_.size(); ++slot) tensor(slot).bind(invocation_.tensor(slot));
}

// So that what is checked at the end was written by a timed run, and not left by an earlier one.
// Large outputs get this only once, since it takes as long as a run.
void TimedSession::poison_outputs() {
  constexpr size_t largest_poisoned_again = 16 << 20;
  for (const std::vector<size_t>& positions : positions_) {
    for (size_t slot = inputs_.size(); slot < layouts_.size(); ++slot) {
      if (!sampled_ || layouts_[slot].extent() <= largest_poisoned_again) {
        placed_[positions[slot]].poison();
      }
    }
  }
  sampled_ = true;
  invocation_.wait();
}

protocol::Samples TimedSession::take(const protocol::TakeSamples& request) {
  poison_outputs();
  protocol::Samples reply;
  for (uint32_t i = 0; i < request.count; ++i) {
    reply.samples.push_back(sample(request.runs, request.count_events));
  }
  return reply;
}

protocol::Sample TimedSession::sample(uint32_t runs, bool count_events) {
  switch_to((copy_ + 1) % positions_.size());
  invocation_.load();
  invocation_.wait();
  if (request_.cold_bytes > 0) {
    // Rotating the tensors cannot cool what a kernel has packed for itself, nor tiny tensors.
    if (!cache_sweep_) cache_sweep_ = context_.target.cache_sweep(request_.cold_bytes);
    cache_sweep_->run();
  }
  enter_stage("run");
  protocol::Sample taken = context_.target.measure(
      invocation_, {.runs = runs, .count_events = count_events, .may_lead_in = may_lead_in()});
  const bool waited_for_sweep = cache_sweep_ && cache_sweep_->is_enqueued();
  if (waited_for_sweep) taken.wall_ns = 0;
  invocation_.store();
  invocation_.wait();
  last_run_ns_ = taken.ns;
  return taken;
}

bool TimedSession::may_lead_in() const {
  constexpr double longest_led_in_ns = 1e6;
  const bool is_short = last_run_ns_ > 0 && last_run_ns_ < longest_led_in_ns;
  const bool has_own_layout = context_.kernel.load != nullptr || context_.kernel.store != nullptr;
  return is_short && request_.cold_bytes == 0 && !has_own_layout;
}

void TimedSession::finish() {
  for (size_t slot = 0; slot < layouts_.size(); ++slot) tensor(slot).fetch();
  invocation_.wait();
  for (size_t slot = 0; slot < layouts_.size(); ++slot) {
    tensor(slot).check_canaries();
    if (slot < inputs_.size()) tensor(slot).check_unchanged(inputs_[slot].bytes());
  }
  std::vector<std::byte> scratch;
  for (size_t slot = inputs_.size(); slot < layouts_.size(); ++slot) {
    context_.channel.send_frame(protocol::Kind::data, tensor(slot).read(scratch));
  }
}

}  // namespace assay::worker
