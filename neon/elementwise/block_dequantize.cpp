#include "neon/families.h"
#include "neon/operands.h"
#include "neon/runtime/parallel.h"
#include "neon/vector/block_values.h"
#include "neon/vector/float8.h"

namespace assay::neon {
namespace {

Run prepare_block_dequantize(const Call& call) {
  const AssayDType format = encoding_of(call.input(0), block_format_dtypes).dtype;
  const Encoding to = encoding_of(call.output(), any_float_dtypes);
  return [=](const Call& each) {
    const auto decode_range = [&](int64_t begin, int64_t end) {
      dequantize_blocks(format, source_of(each) + plugin::block_size(format).bytes_for(begin), to,
                        to.at(target_of(each), begin), end - begin);
    };
    parallel_for(each.threads(), each.output().size(), round_up(grain_for(1), super_block),
                 decode_range);
  };
}

}  // namespace

void add_block_dequantize_kernels(Plugin& plugin) {
  add_variant(plugin, "dequantize", "blocks", block_format_dtypes, 0, prepare_block_dequantize);
}

}  // namespace assay::neon
