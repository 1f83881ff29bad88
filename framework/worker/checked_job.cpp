#include "framework/worker/checked_job.h"

#include <optional>
#include <string>

#include "framework/support/stopwatch.h"
#include "framework/worker/dirty_heap.h"
#include "framework/worker/faults.h"
#include "framework/worker/invocation.h"
#include "framework/worker/stop.h"

namespace assay::worker {
namespace {

// Each data set's inputs. Constants refer to the first set's.
using DataSets = std::vector<std::vector<std::span<const std::byte>>>;

class CheckedSession {
 public:
  // `promise` says what a kernel that declines the case has broken, if anything.
  CheckedSession(const KernelContext& context, const protocol::CallSpec& call,
                 const Session& session, const DataSets& data_sets, const char* promise)
      : context_(context),
        promise_(promise),
        call_(call),
        data_sets_(data_sets),
        layouts_(layouts_of(call, session)),
        invocation_(context, call, layouts_) {
    placed_.reserve(layouts_.size());
  }

  void prepare(const Run& first_run) {
    for (size_t slot = 0; slot < call_.inputs.size(); ++slot) {
      if (call_.inputs[slot].constant) place(slot, first_run, 0);
    }
    constant_count_ = placed_.size();
    if (constant_count_ > 0) invocation_.wait();
    keep_promise("prepare", [&] { invocation_.prepare(); });
  }

  void ask() { invocation_.ask(); }

  void release() { invocation_.release(); }

  void run(const Run& run, size_t number) {
    while (placed_.size() > constant_count_) placed_.pop_back();
    slots_.resize(constant_count_);
    outputs_.clear();
    const PlacedTensor* overwritten = nullptr;
    for (size_t slot = 0; slot < layouts_.size(); ++slot) {
      if (layouts_[slot].spec().constant) continue;
      if (slot == call_.inputs.size() && overwritten != nullptr) {
        overwritten->bind(invocation_.tensor(slot));
        outputs_.push_back(overwritten);
        continue;
      }
      const PlacedTensor& tensor = place(slot, run, number);
      if (static_cast<int>(slot) == run.in_place_input) overwritten = &tensor;
      if (slot >= call_.inputs.size()) outputs_.push_back(&tensor);
    }

    keep_promise("run", [&] { run.on_busy_queue ? invocation_.run_on_busy_queue() : run_alone(); });
    for (const PlacedTensor& tensor : placed_) tensor.fetch();
    invocation_.wait();

    for (size_t i = 0; i < placed_.size(); ++i) {
      placed_[i].check_canaries();
      if (slots_[i] < call_.inputs.size() && &placed_[i] != overwritten) {
        placed_[i].check_unchanged(data_sets_.at(run.data_set)[slots_[i]]);
      }
    }
  }

  void send_outputs() {
    for (const PlacedTensor* output : outputs_) {
      context_.channel.send_frame(protocol::Kind::data, output->read(scratch_));
    }
  }

 private:
  template <typename Attempt>
  void keep_promise(const char* step, Attempt attempt) const {
    try {
      attempt();
    } catch (const Stop& stop) {
      if (promise_ == nullptr || stop.completion.ending != protocol::Ending::unsupported) throw;
      const std::string& reason = stop.completion.message;
      fail(std::string(step) + " declined the case, though " + promise_ +
           (reason.empty() ? "" : ": " + reason));
    }
  }

  void run_alone() {
    // Work on another queue is left for the run on a busy one to show, which says so.
    const bool hides_other_queues = context_.target_traits.can_hold_queue;
    if (hides_other_queues) invocation_.wait();
    invocation_.load();
    invocation_.run();
    if (hides_other_queues || context_.kernel.store != nullptr) invocation_.wait();
    invocation_.store();
  }

  // Runs alternate between two arenas, so that each has new addresses and the last one's data stays
  // behind for a stale pointer to find. A huge tensor has only its placement to move it.
  const PlacedTensor& place(size_t slot, const Run& run, size_t number) {
    constexpr size_t largest_doubled = 64 << 20;
    const size_t bank = layouts_[slot].extent() > largest_doubled ? 0 : number % 2;
    PlacementRules rules = context_.placement_rules(call_, slot, run);
    // A worker with a device is slow to replace, so canaries get the first chance at a stray write.
    const bool is_first_output = slot >= call_.inputs.size() && number == 0;
    rules.guarded = !(context_.target_traits.uses_device && is_first_output);
    PlacedTensor& tensor =
        placed_.emplace_back(layouts_[slot], context_.arenas.at(slot, bank), rules);
    slots_.push_back(slot);
    if (slot < call_.inputs.size()) {
      tensor.write(data_sets_.at(run.data_set)[slot]);
    } else {
      tensor.poison();
    }
    tensor.bind(invocation_.tensor(slot));
    return tensor;
  }

  const KernelContext& context_;
  const char* promise_;
  const protocol::CallSpec& call_;
  const DataSets& data_sets_;
  std::vector<Layout> layouts_;
  std::vector<PlacedTensor> placed_;  // the constants, then the tensors of the current run
  std::vector<size_t> slots_;         // of each of those
  std::vector<const PlacedTensor*> outputs_;
  size_t constant_count_ = 0;
  std::vector<std::byte> scratch_;
  WatchedTensors watched_{placed_};
  Invocation invocation_;
};

const char* promise_for(const protocol::RunChecked& job, const Session& session) {
  if (session.is_variant) return nullptr;
  if (session.padded) return "the kernel promises ASSAY_STRIDED and accepted it dense";
  return &session == &job.sessions.front() ? nullptr : "it had accepted it before";
}

protocol::CallSpec call_of(const Session& session, protocol::CallSpec call) {
  if (session.threads > 0) call.threads = session.threads;
  if (!session.tuning.empty()) call.tuning = session.tuning;
  return call;
}

}  // namespace

void run_checked(const KernelContext& context, const protocol::RunChecked& job) {
  std::vector<InputData> received;
  DataSets data_sets(job.data_sets);
  for (size_t set = 0; set < data_sets.size(); ++set) {
    for (size_t slot = 0; slot < job.call.inputs.size(); ++slot) {
      const protocol::TensorSpec& spec = job.call.inputs[slot];
      data_sets[set].push_back(set > 0 && spec.constant
                                   ? data_sets[0][slot]
                                   : received.emplace_back(context.channel, spec).bytes());
    }
  }

  // A driver's compiler would only be slowed by it.
  std::optional<DirtyHeap> dirty_heap;
  if (!context.target_traits.uses_device) dirty_heap.emplace();

  Stopwatch silence;
  for (const Session& session : job.sessions) {
    // These are the likeliest to hang, which is blamed on the first run whose outputs are missing.
    if (session.threads > 0 || !session.tuning.empty()) context.channel.flush();
    const protocol::CallSpec call = call_of(session, job.call);
    CheckedSession checked(context, call, session, data_sets, promise_for(job, session));
    checked.prepare(session.runs.empty() ? Run{} : session.runs.front());
    if (session.runs.empty()) checked.ask();
    for (size_t number = 0; number < session.runs.size(); ++number) {
      checked.run(session.runs[number], number);
      const bool ends_a_variant = session.is_variant && number + 1 == session.runs.size();
      if (ends_a_variant) checked.release();
      checked.send_outputs();
      // The outputs of slow runs go out at once, as the sign of life that holds off the timeout.
      if (silence.seconds() > 0.05) {
        context.channel.flush();
        silence = {};
      }
    }
    checked.release();
  }
}

}  // namespace assay::worker
