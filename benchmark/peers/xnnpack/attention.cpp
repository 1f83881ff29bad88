// attention and masked_attention, by XNNPACK's scaled dot-product attention.
#include "operator.h"

namespace assay::peers::xnnpack {
namespace {

constexpr int mask_input = 3;
constexpr int sinks_input = 4;

// The bits of a normal number, or of 0 or an infinity, in f16. Ties go away from zero.
uint16_t half_bits(float value) {
  const uint16_t sign = std::signbit(value) ? 0x8000 : 0;
  if (value == 0) return sign;
  if (std::isinf(value)) return sign | 0x7C00;
  int exponent = 0;
  const float fraction = std::frexp(std::abs(value), &exponent);
  require(exponent >= -13 && exponent <= 15, "a scale that f16 does not hold");
  return sign | static_cast<uint16_t>(((exponent + 13) << 10) + std::lround(fraction * 2048));
}

// Constant values in the dtype of the call, with room for XNNPACK to read past them.
std::vector<char> stored(const Call& call, const std::vector<float>& values) {
  std::vector<char> bytes(values.size() * sizeof(float) + XNN_EXTRA_BYTES);
  if (call.output().dtype() == ASSAY_F32) {
    std::ranges::copy(values, reinterpret_cast<float*>(bytes.data()));
  } else {
    std::ranges::transform(values, reinterpret_cast<uint16_t*>(bytes.data()), half_bits);
  }
  return bytes;
}

// What is added to the scores of so many heads, to hide keys by a query's position.
std::vector<float> position_mask(const Call& call, int64_t heads) {
  const bool is_plain = call.op() == "attention";
  const int64_t offset = is_plain ? 0 : call.integer("offset");
  const int64_t window = is_plain ? 0 : call.integer("window");
  const bool causal = call.flag("causal");
  const int64_t queries = call.input(0).dim(2);
  const int64_t keys = call.input(1).dim(2);
  std::vector<float> mask;
  for (int64_t row = 0; row < heads * queries; ++row) {
    const int64_t position = offset + row % queries;
    const int64_t first = window == 0 ? 0 : std::max<int64_t>(position + 1 - window, 0);
    const int64_t end = causal ? std::min(position + 1, keys) : keys;
    require(first < end, "a query that sees no key");
    for (int64_t key = 0; key < keys; ++key) {
      mask.push_back(key >= first && key < end ? 0 : -unbounded);
    }
  }
  return mask;
}

// Each head of keys is a batch of its own, and the heads that share it are one run of queries,
// which fills the microkernel's rows even for one token.
class Attention {
 public:
  template <typename Steps>
  Attention(const Call& call, Steps steps) : pool_(thread_pool(call)) {
    const Tensor q = call.input(0), k = call.input(1), v = call.input(2);
    require_elements(call, mask_input);
    require(k.dtype() == q.dtype() && v.dtype() == q.dtype(), "mixed dtypes");
    require(call.output().dtype() == q.dtype(), "mixed dtypes");
    require(!has_input(call, mask_input) && !has_input(call, sinks_input), "a mask or sinks");
    const int64_t sharing = q.dim(1) / k.dim(1);
    scales_ = stored(call, std::vector(q.dim(3), static_cast<float>(call.real("scale"))));
    mask_ = stored(call, position_mask(call, sharing));

    const xnn_attention_logits_cap_tanh_params cap{
        call.op() == "attention" ? 0 : static_cast<float>(call.real("softcap"))};
    const auto cap_type =
        cap.cap == 0 ? xnn_attention_logits_cap_type_none : xnn_attention_logits_cap_type_tanh;
    handle_ = create(steps.create, cap_type, &cap, /*flags=*/0);
    Workspace needed;
    check(steps.reshape(handle_.get(), k.size(0, 2), /*query_heads=*/1, sharing * q.dim(2),
                        /*key_value_heads=*/1, k.dim(2), q.dim(3), v.dim(3), &needed.bytes,
                        &needed.alignment, pool_));
    size_t room = needed.bytes + needed.alignment + XNN_EXTRA_BYTES;
    scratch_.resize(room);
    workspace_ = scratch_.data();
    std::align(needed.alignment, needed.bytes, workspace_, room);
    call.report_workspace(needed.bytes + mask_.size());
    setup_ = [=](Attention& self, const Call& each) {
      return steps.setup(self.handle_.get(), self.workspace_, input_data(each, 0),
                         input_data(each, 1), input_data(each, 2), Data{self.scales_.data()},
                         Data{self.mask_.data()}, Data{each.output().data<void>()});
    };
  }

  void run(const Call& call) {
    check(setup_(*this, call));
    check(xnn_run_operator(handle_.get(), pool_));
  }

 private:
  pthreadpool_t pool_;
  Handle handle_{nullptr, xnn_delete_operator};
  std::function<xnn_status(Attention&, const Call&)> setup_;
  std::vector<char> scales_;
  std::vector<char> mask_;
  std::vector<char> scratch_;
  void* workspace_ = nullptr;  // aligned, within scratch_
};

Attention prepare_attention(const Call& call) {
  if (call.input(0).dtype() == ASSAY_F32) {
    return {call, STEPS_OF(scaled_dot_product_attention_nhtc_f32)};
  }
  return {call, STEPS_OF(scaled_dot_product_attention_nhtc_f16)};
}

plugin::Description describe(const std::string& /*op*/, uint32_t kind) {
  return {.overread_bytes = XNN_EXTRA_BYTES, .contract = kind == f16 ? "accumulator=f16" : ""};
}

}  // namespace

void add_attention(Plugin& plugin) {
  for (const char* op : {"attention", "masked_attention"}) {
    add_by_kind(plugin, op, floats, describe, prepare_attention);
  }
}

}  // namespace assay::peers::xnnpack
