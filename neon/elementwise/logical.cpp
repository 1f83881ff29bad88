// The ops on bools, which are bytes of 0 or 1.
#include "neon/elementwise/binary.h"
#include "neon/families.h"

namespace assay::neon {
namespace {

using Bools = uint8x16_t;
constexpr uint64_t only_bool = dtypes(ASSAY_BOOL);

void add_logical(Plugin& plugin, const char* op, Prepare prepare) {
  add_variant(plugin, op, "bytes", only_bool, ASSAY_STRIDED | ASSAY_IN_PLACE,
              [prepare = std::move(prepare)](const Call& call) {
                for (int i = 0; i < call.input_count(); ++i) encoding_of(call.input(i), only_bool);
                encoding_of(call.output(), only_bool);
                return prepare(call);
              });
}

void add_connective(Plugin& plugin, const char* op, BinaryRow row) {
  add_logical(plugin, op, [row](const Call& call) { return run_pairs(call, row); });
}

constexpr BinaryRow exclusive_or = arithmetic<Bools>([](Bools a, Bools b) { return a ^ b; });

Run prepare_negation(const Call& call) {
  return [walk = broadcast_walk(call)](const Call& each) {
    static constexpr std::byte truth{1};
    const bool repeats = walk.columns().strides[1] == 0;
    walk.for_each_run(each.threads(), [&](const Offsets& at, int64_t count) {
      exclusive_or({source_of(each) + at[1], repeats}, {&truth, true}, target_of(each) + at[0],
                   count);
    });
  };
}

}  // namespace

void add_logical_kernels(Plugin& plugin) {
  add_connective(plugin, "logical_and", arithmetic<Bools>([](Bools a, Bools b) { return a & b; }));
  add_connective(plugin, "logical_or", arithmetic<Bools>([](Bools a, Bools b) { return a | b; }));
  add_connective(plugin, "logical_xor", exclusive_or);
  add_logical(plugin, "logical_not", prepare_negation);
}

}  // namespace assay::neon
