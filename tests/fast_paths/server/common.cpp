#include "tests/fast_paths/server/common.h"

namespace score::server {

void same_dtypes(const Call& call) {
  for (int index = 0; index < call.input_count(); ++index) {
    require(call.input(index).dtype() == call.input(0).dtype(), "mixed inputs");
    require(!call.input(index).per_channel(), "a per-channel input");
  }
}

void add_pair(Kernels& kernels, const Pair& pair) {
  for (const bool faulty : {true, false}) {
    const Prepare prepare = [pair, faulty](const Call& call) -> Run {
      require((dtypes(call.output().dtype()) & pair.dtype) != 0, "another dtype");
      require(pair.op == "quantize" || !call.output().per_channel(), "a per-channel output");
      pair.check_inputs(call);
      if (call.output().size() == 0) return [](const Call&) {};
      return variant(pair.run, faulty);
    };
    const std::string prefix = faulty ? "faulty." : "twin.";
    kernels.add({.name = prefix + pair.name, .op = pair.op, .dtypes = pair.dtype}, prepare);
  }
}

Integers load_stored(const Tensor& tensor) {
  const int64_t count = tensor.size();
  if (tensor.dtype() == ASSAY_QASYMM8) {
    return Integers(tensor.data<uint8_t>(), tensor.data<uint8_t>() + count);
  }
  return Integers(tensor.data<int8_t>(), tensor.data<int8_t>() + count);
}

Integers load_centred(const Tensor& tensor) {
  Integers values = load_stored(tensor);
  const int64_t count = std::ssize(values);
  const int64_t channels = tensor.raw().scale_count;
  int64_t run = count;
  if (tensor.per_channel()) run = tensor.size(tensor.raw().scale_axis + 1, tensor.rank());
  for (int64_t first = 0; first < count; first += run) {
    const int32_t zero_point = tensor.zero_point(first / run % channels);
    for (int64_t i = first; i < first + run; ++i) values[i] -= zero_point;
  }
  return values;
}

}  // namespace score::server
