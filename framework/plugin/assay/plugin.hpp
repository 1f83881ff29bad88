// A header-only C++20 layer over plugin.h: views of a call, and kernels as plain objects.
#pragma once

#include <assay/plugin.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace assay::plugin {

// Thrown from a kernel's prepare step to decline a case. Any other exception fails it.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(bool condition, const char* reason_to_decline) {
  if (!condition) throw Unsupported(reason_to_decline);
}

// A mask for Description::dtypes.
template <typename... DTypes>
constexpr uint64_t dtypes(DTypes... each) {
  return ((uint64_t{1} << each) | ...);
}

// For a dtype whose elements have whole bytes: see block_size for the others.
constexpr size_t element_bytes(AssayDType dtype) {
  if (dtype == ASSAY_S64) return 8;
  if (dtypes(dtype) & dtypes(ASSAY_F32, ASSAY_U32, ASSAY_S32)) return 4;
  constexpr uint64_t two_bytes =
      dtypes(ASSAY_F16, ASSAY_BF16, ASSAY_U16, ASSAY_S16, ASSAY_QASYMM16, ASSAY_QSYMM16);
  return dtypes(dtype) & two_bytes ? 2 : 1;
}

// The fewest elements that fill whole bytes and can be decoded alone.
struct BlockSize {
  int64_t elements;
  size_t bytes;

  // A last block that is partly used counts whole.
  constexpr size_t bytes_for(int64_t count) const {
    return static_cast<size_t>((count + elements - 1) / elements) * bytes;
  }
};

constexpr BlockSize block_size(AssayDType dtype) {
  // From ASSAY_Q4_0 on.
  constexpr BlockSize sizes[] = {{32, 18},  {32, 20},   {32, 22},   {32, 24},   {32, 34},
                                 {256, 84}, {256, 110}, {256, 144}, {256, 176}, {256, 210},
                                 {32, 18},  {32, 17},   {64, 36},   {1, 1},     {1, 1},
                                 {2, 1},    {2, 1},     {4, 1},     {4, 1}};
  return dtype < ASSAY_Q4_0 ? BlockSize{1, element_bytes(dtype)} : sizes[dtype - ASSAY_Q4_0];
}

// Valid during the prepare or run that it came from.
class Tensor {
 public:
  explicit Tensor(const AssayTensor& raw) : raw_(&raw) {}

  const AssayTensor& raw() const { return *raw_; }
  AssayDType dtype() const { return raw_->dtype; }
  int rank() const { return raw_->rank; }
  std::span<const int64_t> shape() const { return {raw_->shape, static_cast<size_t>(rank())}; }
  std::span<const int64_t> strides() const { return {raw_->strides, static_cast<size_t>(rank())}; }
  // A negative axis counts from the end.
  int64_t dim(int axis) const { return raw_->shape[axis < 0 ? axis + rank() : axis]; }
  int64_t stride(int axis) const { return raw_->strides[axis < 0 ? axis + rank() : axis]; }

  // The number of elements in the axes from `first` up to but without `last`.
  int64_t size(int first, int last) const {
    int64_t count = 1;
    for (int axis = first; axis < last; ++axis) count *= raw_->shape[axis];
    return count;
  }
  int64_t size() const { return size(0, rank()); }

  bool quantized() const { return raw_->scale_count > 0; }
  bool per_channel() const { return raw_->scale_count > 1; }
  float scale(int64_t channel = 0) const {
    return quantized() ? raw_->scales[per_channel() ? channel : 0] : 1.0F;
  }
  int32_t zero_point(int64_t channel = 0) const {
    return quantized() ? raw_->zero_points[per_channel() ? channel : 0] : 0;
  }

  template <typename T>
  T* data() const {
    return static_cast<T*>(raw_->data);
  }
  size_t offset() const { return raw_->offset; }

 private:
  const AssayTensor* raw_;
};

class Call {
 public:
  explicit Call(const AssayCall& raw) : raw_(&raw) {}

  const AssayCall& raw() const { return *raw_; }
  std::string_view op() const { return raw_->op; }
  int threads() const { return raw_->threads; }
  int input_count() const { return raw_->input_count; }
  int output_count() const { return raw_->output_count; }
  Tensor input(int index) const { return Tensor(*raw_->inputs[index]); }
  Tensor output(int index = 0) const { return Tensor(*raw_->outputs[index]); }

  std::span<const int64_t> integers(std::string_view name) const {
    const AssayParam& found = param(name);
    return {found.ints, static_cast<size_t>(found.count)};
  }
  std::span<const double> reals(std::string_view name) const {
    const AssayParam& found = param(name);
    return {found.reals, static_cast<size_t>(found.count)};
  }
  int64_t integer(std::string_view name) const { return integers(name).front(); }
  double real(std::string_view name) const { return reals(name).front(); }
  bool flag(std::string_view name) const { return integer(name) != 0; }
  std::string_view word(std::string_view name) const { return param(name).word; }

  // The value chosen for the kernel's tunable at `index`.
  int64_t tuning(int index) const { return raw_->tuning[index]; }
  void report_workspace(size_t bytes) const {
    if (raw_->workspace_bytes != nullptr) *raw_->workspace_bytes = bytes;
  }

 private:
  const AssayParam& param(std::string_view name) const {
    for (int i = 0; i < raw_->param_count; ++i) {
      if (name == raw_->params[i]->name) return *raw_->params[i];
    }
    throw std::invalid_argument(std::string(op()) + " has no parameter " + std::string(name));
  }

  const AssayCall* raw_;
};

struct Tunable {
  std::string name;
  std::vector<int64_t> values;
};

// The fields mean what AssayKernel's do.
struct Description {
  std::string name;
  std::string op;
  uint64_t dtypes = 0;
  AssayTarget target = ASSAY_TARGET_HOST;
  uint32_t traits = 0;
  uint32_t overread_bytes = 0;
  uint32_t alignment = 0;
  double slack = 0;
  std::vector<Tunable> tunables = {};
  std::string contract = {};
};

// A named set of kernels. Keep it in a static variable, and return get() from assay_plugin().
class Plugin {
 public:
  explicit Plugin(std::string name) : name_(std::move(name)) {}
  Plugin(const Plugin&) = delete;
  Plugin& operator=(const Plugin&) = delete;

  // `prepare(call)` returns the prepared kernel: a function of a Call, or an object with
  // run(call) and, for a layout of its own, load(call) and store(call).
  template <typename Prepare>
  void add(Description description, Prepare prepare) {
    using State = decltype(prepare(std::declval<const Call&>()));
    AssayKernel& kernel = append(std::move(description), [prepare](const Call& call) -> void* {
      return new State(prepare(call));
    });
    kernel.release = [](void* state) { delete static_cast<State*>(state); };
    kernel.run = [](void* state, const AssayCall* raw) {
      return guarded(*raw, [&](const Call& call) {
        if constexpr (requires(State& prepared) { prepared(call); }) {
          (*static_cast<State*>(state))(call);
        } else {
          static_cast<State*>(state)->run(call);
        }
      });
    };
    if constexpr (requires(State& prepared, const Call& call) { prepared.load(call); }) {
      kernel.load = [](void* state, const AssayCall* raw) {
        return guarded(*raw, [&](const Call& call) { static_cast<State*>(state)->load(call); });
      };
    }
    if constexpr (requires(State& prepared, const Call& call) { prepared.store(call); }) {
      kernel.store = [](void* state, const AssayCall* raw) {
        return guarded(*raw, [&](const Call& call) { static_cast<State*>(state)->store(call); });
      };
    }
  }

  // For a class whose constructor, given the Call and then `arguments`, is the prepare step.
  template <typename Kernel, typename... Arguments>
  void add_class(Description description, Arguments... arguments) {
    add(std::move(description), [=](const Call& call) { return Kernel(call, arguments...); });
  }

  const AssayPlugin* get() {
    raw_ = {ASSAY_ABI_VERSION, name_.c_str(), kernels_.size(), kernels_.data()};
    return &raw_;
  }

 private:
  struct Entry {
    Description description;
    std::function<void*(const Call&)> prepare;
    std::vector<AssayTunable> tunables = {};
    AssayKernel kernel = {};
  };

  // Exceptions must not cross the C interface.
  template <typename Step>
  static AssayStatus guarded(const AssayCall& raw, Step step) {
    try {
      step(Call(raw));
      return ASSAY_OK;
    } catch (const Unsupported& declined) {
      std::snprintf(raw.message, raw.message_size, "%s", declined.what());
      return ASSAY_UNSUPPORTED;
    } catch (const std::exception& error) {
      std::snprintf(raw.message, raw.message_size, "%s", error.what());
      return ASSAY_ERROR;
    }
  }

  AssayKernel& append(Description description, std::function<void*(const Call&)> prepare) {
    Entry& entry = entries_.emplace_back(Entry{std::move(description), std::move(prepare)});
    const Description& kept = entry.description;
    for (const Tunable& tunable : kept.tunables) {
      entry.tunables.push_back({tunable.name.c_str(), static_cast<int32_t>(tunable.values.size()),
                                tunable.values.data()});
    }
    AssayKernel& kernel = entry.kernel;
    kernel.name = kept.name.c_str();
    kernel.op = kept.op.c_str();
    kernel.target = kept.target;
    kernel.traits = kept.traits;
    kernel.overread_bytes = kept.overread_bytes;
    kernel.slack = kept.slack;
    kernel.context = &entry;
    kernel.dtypes = static_cast<uint32_t>(kept.dtypes);
    kernel.more_dtypes = kept.dtypes;
    kernel.alignment = kept.alignment;
    kernel.tunable_count = static_cast<int32_t>(entry.tunables.size());
    kernel.tunables = entry.tunables.data();
    kernel.contract = kept.contract.c_str();
    kernel.prepare = [](const AssayKernel* self, const AssayCall* raw, void** state) {
      return guarded(*raw, [&](const Call& call) {
        *state = static_cast<const Entry*>(self->context)->prepare(call);
      });
    };
    kernels_.push_back(&kernel);
    return kernel;
  }

  std::string name_;
  std::deque<Entry> entries_;  // a deque, because kernels point into their entries
  std::vector<const AssayKernel*> kernels_;
  AssayPlugin raw_ = {};
};

}  // namespace assay::plugin
