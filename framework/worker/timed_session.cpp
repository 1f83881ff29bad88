#include "framework/worker/timed_session.h"

#include <algorithm>
#include <utility>

#include "framework/support/stopwatch.h"
#include "framework/worker/counters.h"
#include "framework/worker/stop.h"
#include "framework/worker/timing_audits.h"

namespace assay::worker {
namespace {

constexpr int check_kinds = 4;

}  // namespace

TimedSession::TimedSession(const KernelContext& context, protocol::StartTiming request,
                           Pools& pools)
    : context_(context),
      request_(std::move(request)),
      tensors_(context_, request_, pools),
      invocation_(context_, request_.call, tensors_.layouts()) {
  tensors_.place(/*constants=*/true, invocation_);
  Stopwatch stopwatch;
  invocation_.prepare();
  started_.prepare_ns = stopwatch.nanoseconds();
  tensors_.place(/*constants=*/false, invocation_);
  tensors_.stage_new_inputs(invocation_);

  stopwatch = {};
  invocation_.timed_load();
  invocation_.run();
  invocation_.wait();
  invocation_.timed_store();
  started_.first_run_ns = stopwatch.nanoseconds();
  started_.workspace_bytes = invocation_.workspace_bytes();
  if (context_.target_traits.uses_device) {
    started_.device_bytes = started_.workspace_bytes + tensors_.bytes();
  }
}

bool TimedSession::has_own_layout() const {
  return context_.kernel.load != nullptr || context_.kernel.store != nullptr;
}

// Once the case's own inputs have been run, their result may be remembered, and the screen would no
// longer show a kernel that looks it up.
bool TimedSession::may_start_series() const { return has_screened_ || checks_made_ == 0; }

bool TimedSession::may_lead_in() const {
  // Tensors that about fill the last level of cache lose most by staging, and take longer.
  constexpr size_t large_bytes = 8 << 20;
  const double longest_led_in_ns = tensors_.bytes() > large_bytes ? 4e6 : 1e6;
  const bool is_short = last_run_ns_ > 0 && last_run_ns_ < longest_led_in_ns;
  const bool may_repeat = request_.cold_bytes == 0 && !has_own_layout() && may_start_series();
  // It hides the latency of a launch, and brings back what staging drove out of the caches.
  const bool has_a_use = context_.target_traits.uses_device || has_outputs();
  return is_short && may_repeat && has_a_use;
}

// Rotating the tensors cannot cool what a kernel has packed for itself, nor what was just staged.
CacheSweep* TimedSession::cache_sweep() {
  if (request_.cold_bytes > 0 && !cache_sweep_) {
    cache_sweep_ = context_.target.cache_sweep(request_.cold_bytes);
  }
  return cache_sweep_.get();
}

// Before the first series of runs. A kernel that awaits nothing seems quick, and long series would
// pile up minutes of its work before it was judged.
void TimedSession::screen() {
  has_screened_ = true;
  most_calls_ = std::max<uint32_t>(most_calls_, 2);
  for (int kind = 0; kind < check_kinds; ++kind) check();
  const bool can_tell = context_.target.can_delay() && tensors_.inputs_can_change();
  clock_record_.may_delay = can_tell && waits_its_turn();
}

// Work on the host, or on a queue of the kernel's own, would hide behind a delay. Here it finds
// other inputs, and its outputs are then poisoned.
bool TimedSession::waits_its_turn() {
  constexpr int tries = 3;
  constexpr double delay_ns = 4e6;
  for (int tried = 0; tried < tries; ++tried) {
    kept_.make_room();
    tensors_.stage_new_inputs(invocation_);
    const Stopwatch stopwatch;
    context_.target.delay(delay_ns);
    tensors_.change_to_own_inputs();
    tensors_.poison_outputs();
    invocation_.run_bare();
    const bool was_in_time = stopwatch.nanoseconds() < delay_ns / 2;
    const bool is_right = kept_.repeats_a_checked_run();
    if (was_in_time) return is_right;
  }
  return false;
}

protocol::Samples TimedSession::take(protocol::TakeSamples request) {
  constexpr int samples_for_a_check = 6;
  const bool is_exact_count = request.count_events && has_instruction_counter();
  // By then it is known whether the kernel is short enough for a series.
  constexpr int samples_before_a_check = 3;
  if (!may_start_series()) request.runs = 1;
  if ((request.runs > 1 || may_lead_in()) && !has_screened_ && has_outputs()) screen();
  if (kept_.has_unwritten()) request.runs = 1;
  protocol::Samples reply;
  for (uint32_t i = 0; i < request.count; ++i) {
    const bool may_check = has_outputs() && last_run_ns_ > 0 &&
                           (has_screened_ || samples_taken_ >= samples_before_a_check);
    ++samples_taken_;
    // Checks grow rarer as they add up, so that a long timing is not mostly checks.
    if (may_check && chance_.one_in(samples_for_a_check + checks_made_)) check();
    reply.samples.push_back(is_exact_count ? count_exactly(request) : sample(request));
  }
  return reply;
}

protocol::Sample TimedSession::measure(const protocol::TakeSamples& request) {
  const double load_ns = invocation_.timed_load();
  const SampleRequest runs{.runs = request.runs,
                           .count_events = request.count_events,
                           .may_lead_in = may_lead_in(),
                           .sweep = cache_sweep(),
                           .clock_record = clock_record_};
  protocol::Sample taken = invocation_.measure(runs);
  taken.store_ns = invocation_.timed_store();
  taken.load_ns = load_ns;
  return taken;
}

protocol::Sample TimedSession::sample(const protocol::TakeSamples& request) {
  const uint32_t calls = request.runs + (may_lead_in() ? 1 : 0);
  if (calls == 1) kept_.make_room();
  tensors_.stage_new_inputs(invocation_);
  const protocol::Sample taken = measure(request);
  if (calls == 1) kept_.keep_if_quickest(std::max(taken.ns, taken.wall_ns));
  most_calls_ = std::max(most_calls_, calls);
  last_run_ns_ = taken.ns;
  return taken;
}

// One run is all that a count needs, so that very run is checked.
protocol::Sample TimedSession::count_exactly(const protocol::TakeSamples& request) {
  kept_.make_room();
  tensors_.stage_own_inputs(invocation_);
  const protocol::Sample counted = measure(request);
  kept_.keep_checked();
  has_counted_ = true;
  // An emulator is slow to start that copy, and a thread that was not awaited may beat it once.
  constexpr uint64_t short_run_instructions = 1'000'000;
  const int more_checks = counted.instructions < short_run_instructions ? 4 : 0;
  for (int checks = 0; checks < more_checks; ++checks) check_alone();
  return counted;
}

// Edited runs come first, while no result for the case's own inputs can have been remembered.
void TimedSession::check() {
  const int kind = checks_made_++ % check_kinds;
  if (most_calls_ > 1 && kind == 0) return check_after_edited_runs();
  if (most_calls_ > 1 && kind == 1) return check_after_runs_elsewhere();
  if (most_calls_ > 1 && kind == 2) return check_without_poison();
  check_alone();
}

// Shows work that is not awaited, which the earlier runs of a series would have done by its end.
void TimedSession::check_alone() {
  kept_.make_room();
  tensors_.stage_own_inputs(invocation_);
  invocation_.timed_load();
  if (CacheSweep* const sweep = cache_sweep()) {
    sweep->run();
    invocation_.wait();
  }
  const Stopwatch stopwatch;
  invocation_.run();
  invocation_.wait();
  const double run_ns = stopwatch.nanoseconds();
  invocation_.timed_store();
  kept_.keep_checked();
  kept_.add_checked_time(run_ns);
}

// So that the next run may be any but the first of a sample.
void TimedSession::run_some() {
  const uint64_t runs = 1 + chance_.below(most_calls_ - 1);
  enter_stage("run");
  for (uint64_t run = 0; run < runs; ++run) invocation_.run_bare();
}

// Shows a run that is left out because its tensors look as they did. It has to wait for the edits,
// since a kernel with a queue of its own would not.
void TimedSession::check_after_edited_runs() {
  constexpr int spot_sizes = 7;
  const TimedTensors::Spot spot{chance_.bits(), uint64_t{1} << chance_.below(spot_sizes)};
  kept_.make_room();
  tensors_.stage_own_inputs(invocation_);
  tensors_.edit(spot, chance_.bits());
  invocation_.wait();
  run_some();
  tensors_.restore(spot);
  if (chance_.one_in(2)) tensors_.poison_at(spot.position);
  invocation_.wait();
  invocation_.run_bare();
  kept_.keep_checked();
}

// Shows a run that is left out because it follows another with no pause.
void TimedSession::check_after_runs_elsewhere() {
  kept_.make_room();
  tensors_.stage_spare(invocation_);
  tensors_.stage_new_inputs(invocation_);
  run_some();
  tensors_.switch_to_spare(invocation_);
  invocation_.run_bare();
  kept_.keep_checked();
}

// Shows a run that is left out because its outputs look finished.
void TimedSession::check_without_poison() {
  kept_.make_room();
  tensors_.stage_new_inputs(invocation_);
  run_some();
  invocation_.wait();
  tensors_.change_to_own_inputs();
  invocation_.wait();
  invocation_.run_bare();
  kept_.keep_checked();
}

void TimedSession::make_last_checks() {
  constexpr int most_checks = 48;
  constexpr double budget_ns = 1e7;
  // Where samples are single runs, the quickest one speaks for the others.
  const int fewest_checks = most_calls_ > 1 ? 3 * check_kinds : 0;
  const Stopwatch stopwatch;
  while (checks_made_ < most_checks) {
    const bool is_in_budget = stopwatch.nanoseconds() + last_run_ns_ < budget_ns;
    if (checks_made_ >= fewest_checks && !is_in_budget) break;
    check();
  }
  if (most_calls_ > 1) {
    kept_.make_room();
    tensors_.stage_new_inputs(invocation_);
    run_some();
    kept_.keep_if_stale();
  }
  check_alone();
  if (context_.target_traits.can_hold_queue) check_on_busy_queue();
}

// Shows work that the queue's clock has not seen.
void TimedSession::check_on_busy_queue() {
  const bool wrote_its_outputs = !kept_.has_unwritten();
  kept_.make_room();
  tensors_.stage_own_inputs(invocation_);
  invocation_.run_on_busy_queue();
  kept_.keep_checked();
  if (wrote_its_outputs && kept_.has_unwritten()) {
    fail("its work is on another stream, which must wait for the given one and be awaited by it");
  }
}

void TimedSession::finish() {
  if (has_outputs()) {
    if (has_counted_) tensors_.check_memory();
    if (has_own_layout()) audit_own_layout(invocation_, tensors_);
    if (most_calls_ > 1 && tensors_.inputs_can_change()) {
      audit_repeated_runs(invocation_, tensors_, chance_, most_calls_);
    }
    if (!has_counted_) {
      make_last_checks();
      tensors_.check_memory();
    }
  }
  // Samples of several runs have had many checks, so it takes more to doubt those.
  kept_.send(context_.channel, /*suspect_share=*/most_calls_ > 1 ? 0.25 : 0.65);
}

}  // namespace assay::worker
