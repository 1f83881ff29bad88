// What assay and a worker say to each other. The worker starts with Hello, and then answers each
// request with the reply named beside it, or with a Completion that says why it cannot.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "framework/protocol/kernel_info.h"
#include "framework/protocol/session.h"

namespace assay::protocol {

// Raise it with every change to a message.
inline constexpr uint32_t version = 11;

// The other side sent something that is no message, or not the one that was due.
struct Garbage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class Kind : uint32_t {
  hello,
  completion,
  data,  // the dense bytes of one tensor
  load_plugin,
  plugin,
  list_devices,
  devices,
  open_device,
  run_checked,
  start_timing,
  timing_started,
  take_samples,
  samples,
  finish_timing,
  timing_finished,
  pin,
  trace,
  give_pools,
};

// The version comes first and stays there, so that any two releases can tell that they differ.
struct Hello {
  static constexpr Kind kind = Kind::hello;
  uint32_t version = protocol::version;
  std::string architecture;
  std::string cpu;
  std::string system;
  uint64_t cache_bytes = 0;
  bool emulated = false;
  std::vector<std::string> features = {};
  uint32_t sve_bits = 0;
  uint32_t sme_bits = 0;
  std::vector<TargetTraits> targets = {};
  std::string classless_cpu = {};  // the same whichever cores the worker may use
};

enum class Ending : uint8_t { ok, unsupported, failed, crashed };

// How a request ended.
struct Completion {
  static constexpr Kind kind = Kind::completion;
  Ending ending = Ending::ok;
  std::string message = {};
  bool needs_replacing = false;  // this worker must not be given another job
};

// A file that is on the worker's machine at `path`, or else travels as `contents`.
struct File {
  std::string path;
  bool sent = false;
  std::string contents = {};
};

// -> Plugin
struct LoadPlugin {
  static constexpr Kind kind = Kind::load_plugin;
  File plugin;
  std::vector<File> libraries = {};        // each after those that it needs
  std::vector<std::string> settings = {};  // NAME=VALUE, for the plugin's environment
  std::string catalogue = {};              // for Python: the ops and dtypes, in JSON
};

struct Plugin {
  static constexpr Kind kind = Kind::plugin;
  std::string name;
  std::vector<KernelInfo> kernels;
  bool has_line_counts = false;  // for gcov, which are written as the worker ends
};

// -> Devices
struct ListDevices {
  static constexpr Kind kind = Kind::list_devices;
  std::string target;  // its name
};

struct Device {
  std::string name;
  std::string kind;
  std::string driver;
  uint64_t cache_bytes = 0;
  std::string sanitizer = {};  // the name of the one that simulates it, if any
  std::vector<std::string> features = {};
  std::string classless_name = {};  // where `name` also says which cores the worker may use
};

struct Devices {
  static constexpr Kind kind = Kind::devices;
  std::vector<Device> devices;
};

// -> Completion
struct OpenDevice {
  static constexpr Kind kind = Kind::open_device;
  std::string target;
  uint32_t index = 0;  // in the reply to ListDevices
};

// The bits of one element of a dtype's canaries. With no sign, they are those of each byte.
struct CanarySpec {
  uint64_t nan = 0;
  uint64_t finite = 0;
  uint64_t sign = 0;
  uint64_t salt_mask = 0;  // the low bits, which tell one tensor's canary from another's
};

// All that a worker knows of a dtype is here, so a new one needs no new worker.
struct TensorSpec {
  std::string name;   // "input b"
  uint8_t dtype = 0;  // an AssayDType, which is only passed on
  // A block is the fewest elements that fill whole bytes.
  uint32_t block_elements = 1;
  uint32_t block_bytes = 0;
  CanarySpec canary;
  std::vector<int64_t> shape;
  std::vector<float> scales;
  std::vector<int32_t> zero_points;
  int32_t scale_axis = 0;
  bool constant = false;
};

struct ParamSpec {
  std::string name;
  std::vector<int64_t> integers;
  std::vector<double> reals;
  std::string word;
};

// The part of an AssayCall that stays the same from prepare to release.
struct CallSpec {
  uint32_t kernel = 0;
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  std::vector<ParamSpec> params;
  int32_t threads = 1;
  std::vector<int64_t> tuning;
};

// Followed by the data of every input, and then for each further data set by that of the inputs
// that are not constant. -> the data of every output of every run, then a Completion.
struct RunChecked {
  static constexpr Kind kind = Kind::run_checked;
  CallSpec call;
  uint32_t data_sets = 1;
  std::vector<Session> sessions;
  bool traced = false;  // a Trace follows the Completion, unless the worker needs replacing
};

// A site is a place in the code of the plugin or its libraries. It has the same number in every
// worker, and the numbers of one library rise with its addresses.
struct Comparison {
  uint64_t site = 0;
  double left = 0;
  double right = 0;
  bool right_is_constant = false;
  bool is_real = false;
  bool is_one_of_many = false;  // the site compared many other operands, as a loop does
};

// A value on the far side of a test in a block's instructions, whose other operand is not known.
struct TestedValue {
  uint64_t site = 0;
  int64_t value = 0;
};

// What the plugin's code did in one job. Each list is in the order of its sites.
struct Trace {
  static constexpr Kind kind = Kind::trace;
  std::vector<uint64_t> blocks = {};
  std::vector<Comparison> comparisons = {};
  std::vector<TestedValue> tested_values = {};
};

// A ring of bytes that an input's values are read from, starting at any multiple of `step`. The
// case's own values start at 0. An input whose pool has a single step never changes.
struct InputPool {
  uint64_t bytes = 0;
  uint64_t step = 1;
};

// Followed by the data of every input's pool. The worker keeps them until it is given others.
// -> Completion
struct GivePools {
  static constexpr Kind kind = Kind::give_pools;
  std::vector<InputPool> pools = {};
};

// Prepares the kernel and runs it once, on the pools that the worker has.
// -> TimingStarted
struct StartTiming {
  static constexpr Kind kind = Kind::start_timing;
  CallSpec call;
  uint64_t cold_bytes = 0;  // traffic that must come between two uses of a tensor; 0: warm
  uint64_t seed = 0;        // for the choice of the runs that are checked
  uint32_t most_checked_outputs = 1;  // that differ from each other, and are to be sent
  bool wants_quickest = false;        // even if its time raises no suspicion
};

struct TimingStarted {
  static constexpr Kind kind = Kind::timing_started;
  double prepare_ns = 0;
  double first_run_ns = 0;
  uint64_t workspace_bytes = 0;
  uint64_t device_bytes = 0;
};

// Each sample has new inputs. Checked runs, on the case's own, come between them at random.
// -> Samples
struct TakeSamples {
  static constexpr Kind kind = Kind::take_samples;
  uint32_t count = 1;
  uint32_t runs = 1;          // in each sample
  bool count_events = false;  // under the instruction counter, instead of timing
};

// Means over a sample's runs. Counts are 0 where nothing can count them.
struct Sample {
  double ns = 0;  // on the device's clock, where there is a device
  double wall_ns = 0;
  uint64_t instructions = 0;
  uint64_t cycles = 0;
  double load_ns = 0;  // these two are 0 for a kernel without that step
  double store_ns = 0;
  // Of a Python kernel. On the host: calling a function that does nothing. Else: the whole call.
  double python_ns = 0;
};

struct Samples {
  static constexpr Kind kind = Kind::samples;
  std::vector<Sample> samples;
};

// Keeps a timing to one of the worker's fastest cores. -> Pin, with the core that it took
struct Pin {
  static constexpr Kind kind = Kind::pin;
  static constexpr int32_t any_core = -1;
  int32_t core = any_core;
};

// Makes the last checks. -> TimingFinished
struct FinishTiming {
  static constexpr Kind kind = Kind::finish_timing;
};

// Followed by the data of every output of each checked run, then by that of the quickest sample if
// it is to be judged, then by a Completion.
struct TimingFinished {
  static constexpr Kind kind = Kind::timing_finished;
  uint32_t checked_runs = 0;  // leaving out those whose outputs were the same as an earlier one's
  bool has_quickest = false;
  std::vector<uint64_t> quickest_offsets = {};  // of its inputs in their pools
};

template <typename Message>
std::string encode(const Message& message);
// Throws Garbage.
template <typename Message>
Message decode(std::string_view bytes);

}  // namespace assay::protocol
