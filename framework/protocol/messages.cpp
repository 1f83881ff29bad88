#include "framework/protocol/messages.h"

#include <bit>
#include <concepts>
#include <cstring>
#include <tuple>
#include <type_traits>

namespace assay::protocol {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers travel as they lie in memory");

// Each struct's fields, in the order in which they travel.
auto fields(TunableInfo& it) { return std::tie(it.name, it.values); }
auto fields(TargetTraits& it) {
  return std::tie(it.name, it.title, it.uses_device, it.compiles_at_run_time, it.driver_package,
                  it.can_hold_queue);
}
auto fields(KernelInfo& it) {
  return std::tie(it.name, it.op, it.target, it.traits, it.overread_bytes, it.dtypes, it.alignment,
                  it.slack, it.own_layout, it.tunables, it.contract, it.abi_version, it.is_python,
                  it.unread_params, it.declines_other_outputs, it.ignores_threads);
}
auto fields(Run& it) {
  return std::tie(it.data_set, it.placement, it.nan_canaries, it.in_place_input,
                  it.misaligned_tensor, it.alignment, it.on_busy_queue);
}
auto fields(Session& it) {
  return std::tie(it.padded, it.runs, it.threads, it.tuning, it.is_variant);
}
auto fields(Hello& it) {
  return std::tie(it.version, it.architecture, it.cpu, it.system, it.cache_bytes, it.emulated,
                  it.features, it.sve_bits, it.sme_bits, it.targets, it.classless_cpu);
}
auto fields(Completion& it) { return std::tie(it.ending, it.message, it.needs_replacing); }
auto fields(File& it) { return std::tie(it.path, it.sent, it.contents); }
auto fields(LoadPlugin& it) { return std::tie(it.plugin, it.libraries, it.settings, it.catalogue); }
auto fields(Plugin& it) { return std::tie(it.name, it.kernels, it.has_line_counts); }
auto fields(ListDevices& it) { return std::tie(it.target); }
auto fields(Device& it) {
  return std::tie(it.name, it.kind, it.driver, it.cache_bytes, it.sanitizer, it.features,
                  it.classless_name);
}
auto fields(Devices& it) { return std::tie(it.devices); }
auto fields(OpenDevice& it) { return std::tie(it.target, it.index); }
auto fields(CanarySpec& it) { return std::tie(it.nan, it.finite, it.sign, it.salt_mask); }
auto fields(TensorSpec& it) {
  return std::tie(it.name, it.dtype, it.block_elements, it.block_bytes, it.canary, it.shape,
                  it.scales, it.zero_points, it.scale_axis, it.constant);
}
auto fields(ParamSpec& it) { return std::tie(it.name, it.integers, it.reals, it.word); }
auto fields(CallSpec& it) {
  return std::tie(it.kernel, it.inputs, it.outputs, it.params, it.threads, it.tuning);
}
auto fields(RunChecked& it) { return std::tie(it.call, it.data_sets, it.sessions, it.traced); }
auto fields(Comparison& it) {
  return std::tie(it.site, it.left, it.right, it.right_is_constant, it.is_real, it.is_one_of_many);
}
auto fields(TestedValue& it) { return std::tie(it.site, it.value); }
auto fields(Trace& it) { return std::tie(it.blocks, it.comparisons, it.tested_values); }
auto fields(InputPool& it) { return std::tie(it.bytes, it.step); }
auto fields(GivePools& it) { return std::tie(it.pools); }
auto fields(StartTiming& it) {
  return std::tie(it.call, it.cold_bytes, it.seed, it.most_checked_outputs, it.wants_quickest);
}
auto fields(TimingStarted& it) {
  return std::tie(it.prepare_ns, it.first_run_ns, it.workspace_bytes, it.device_bytes);
}
auto fields(TakeSamples& it) { return std::tie(it.count, it.runs, it.count_events); }
auto fields(Sample& it) {
  return std::tie(it.ns, it.wall_ns, it.instructions, it.cycles, it.load_ns, it.store_ns,
                  it.python_ns);
}
auto fields(Samples& it) { return std::tie(it.samples); }
auto fields(Pin& it) { return std::tie(it.core); }
auto fields(FinishTiming&) { return std::tie(); }
auto fields(TimingFinished& it) {
  return std::tie(it.checked_runs, it.has_quickest, it.quickest_offsets);
}

// Flags and enums travel as one byte, which must not pass the last value.
constexpr int last_value(bool) { return 1; }
constexpr int last_value(Placement) { return static_cast<int>(Placement::misaligned); }
constexpr int last_value(Ending) { return static_cast<int>(Ending::crashed); }

template <typename T>
concept Choice = std::same_as<T, bool> || std::is_enum_v<T>;
template <typename T>
concept Number = std::is_arithmetic_v<T> && !Choice<T>;
template <typename T>
concept List = requires(T list) { list.resize(0); };

template <typename T>
void put(std::string& bytes, const T& value) {
  if constexpr (Choice<T>) {
    bytes.push_back(static_cast<char>(value));
  } else if constexpr (Number<T>) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (List<T>) {
    put(bytes, uint64_t{value.size()});
    if constexpr (Number<typename T::value_type>) {
      bytes.append(reinterpret_cast<const char*>(value.data()), value.size() * sizeof value[0]);
    } else {
      for (const auto& item : value) put(bytes, item);
    }
  } else {
    std::apply([&](const auto&... field) { (put(bytes, field), ...); },
               fields(const_cast<T&>(value)));
  }
}

void take_bytes(std::string_view& bytes, void* destination, size_t size) {
  if (size > bytes.size()) throw Garbage("a message ends early");
  if (size > 0) std::memcpy(destination, bytes.data(), size);
  bytes.remove_prefix(size);
}

template <typename T>
void take(std::string_view& bytes, T& value) {
  if constexpr (Choice<T>) {
    uint8_t number = 0;
    take(bytes, number);
    if (number > last_value(T{})) throw Garbage("a message holds an unknown choice");
    value = static_cast<T>(number);
  } else if constexpr (Number<T>) {
    take_bytes(bytes, &value, sizeof value);
  } else if constexpr (List<T>) {
    uint64_t count = 0;
    take(bytes, count);
    if (count > bytes.size()) throw Garbage("a list is longer than its message");
    if constexpr (Number<typename T::value_type>) {
      value.resize(count);
      take_bytes(bytes, value.data(), count * sizeof value[0]);
    } else {
      while (count-- > 0) take(bytes, value.emplace_back());
    }
  } else {
    std::apply([&](auto&... field) { (take(bytes, field), ...); }, fields(value));
  }
}

}  // namespace

template <typename Message>
std::string encode(const Message& message) {
  std::string bytes;
  put(bytes, message);
  return bytes;
}

template <typename Message>
Message decode(std::string_view bytes) {
  Message message;
  take(bytes, message);
  if (!bytes.empty()) throw Garbage("a message has bytes left over");
  return message;
}

template std::string encode(const Hello&);
template Hello decode(std::string_view);
template std::string encode(const Completion&);
template Completion decode(std::string_view);
template std::string encode(const LoadPlugin&);
template LoadPlugin decode(std::string_view);
template std::string encode(const Plugin&);
template Plugin decode(std::string_view);
template std::string encode(const ListDevices&);
template ListDevices decode(std::string_view);
template std::string encode(const Devices&);
template Devices decode(std::string_view);
template std::string encode(const OpenDevice&);
template OpenDevice decode(std::string_view);
template std::string encode(const RunChecked&);
template RunChecked decode(std::string_view);
template std::string encode(const Trace&);
template Trace decode(std::string_view);
template std::string encode(const GivePools&);
template GivePools decode(std::string_view);
template std::string encode(const StartTiming&);
template StartTiming decode(std::string_view);
template std::string encode(const TimingStarted&);
template TimingStarted decode(std::string_view);
template std::string encode(const TakeSamples&);
template TakeSamples decode(std::string_view);
template std::string encode(const Samples&);
template Samples decode(std::string_view);
template std::string encode(const Pin&);
template Pin decode(std::string_view);
template std::string encode(const FinishTiming&);
template FinishTiming decode(std::string_view);
template std::string encode(const TimingFinished&);
template TimingFinished decode(std::string_view);

}  // namespace assay::protocol
