// attention and masked_attention: how their queries, and if need be their keys, go to threads.
#include "neon/attention/block_attention.h"
#include "neon/families.h"
#include "neon/normalization/half_rows.h"
#include "neon/operands.h"
#include "neon/runtime/cpu.h"

namespace assay::neon {
namespace {

// With fewer tasks, some threads would idle while the others finish.
constexpr int64_t tasks_per_thread = 4;
// Fewer keys would not pay for another copy of the queries and the sums.
constexpr int64_t fewest_shared_keys = 128;

// The queries that use one head of keys and values.
int64_t head_rows_of(const Call& call) {
  return call.input(0).size(0, 3) / std::max<int64_t>(call.input(1).size(0, 2), 1);
}

// Even blocks, of whole tiles where there are several.
int64_t block_rows_for(int64_t head_rows) {
  if (head_rows <= most_block_rows) return head_rows;
  const int64_t tile = microkernel_f32.tile_rows;
  const int64_t blocks = divide_up(head_rows, most_block_rows / tile * tile);
  return round_up(divide_up(head_rows, blocks), tile);
}

class Attention {
 public:
  Attention(const Call& call, Operand operand)
      : head_rows_(head_rows_of(call)),
        block_rows_(block_rows_for(head_rows_)),
        width_(call.input(2).dim(3)),
        attention_(call, block_rows_, operand) {
    if (call.output().size() == 0) return;
    head_blocks_ = divide_up(head_rows_, block_rows_);
    blocks_ = call.input(1).size(0, 2) * head_blocks_;
    int64_t most_keys = 0;
    for (int64_t block = 0; block < head_blocks_; ++block) {
      most_keys = std::max(most_keys, attention_.seen_by(rows_of(block)).count());
    }
    if (call.threads() > 1) {
      const int64_t wanted = divide_up(tasks_per_thread * call.threads(), blocks_);
      shares_ = std::clamp<int64_t>(most_keys / fewest_shared_keys, 1, wanted);
    }
    task_work_ = block_rows_ * most_keys / shares_ * (call.input(0).dim(3) + width_) / 4;

    const int64_t slots = shares_ == 1 ? call.threads() : blocks_ * shares_;
    sums_ = Buffer(slots, block_rows_ * padded_row_bytes(width_));
    softmaxes_ = Buffer(slots, block_rows_ * int64_t{sizeof(RunningSoftmax)});
    call.report_workspace(attention_.bytes() + sums_.bytes() + softmaxes_.bytes());
  }

  void run(const Call& call) {
    if (call.output().size() == 0) return;
    if (shares_ == 1) return attend_whole_blocks(call);
    attend_shares(call);
    join_shares(call);
  }

 private:
  QueryRows rows_of(int64_t block) const {
    const int64_t first = block % head_blocks_ * block_rows_;
    return {block / head_blocks_, first, std::min(block_rows_, head_rows_ - first)};
  }
  PartialResult result_in(int64_t slot) {
    return {.softmaxes = reinterpret_cast<RunningSoftmax*>(softmaxes_[slot]),
            .sums = {sums_[slot], padded_row_bytes(width_)}};
  }

  void attend_whole_blocks(const Call& call) {
    parallel_for(call.threads(), blocks_, grain_for(task_work_),
                 [&](int64_t begin, int64_t end, int thread) {
                   for (int64_t block = begin; block < end; ++block) {
                     const QueryRows rows = rows_of(block);
                     const KeyShare all{.index = 0, .count = 1};
                     attention_.attend(call, rows, all, result_in(thread), thread);
                     attention_.finish(call, rows, result_in(thread));
                   }
                 });
  }

  void attend_shares(const Call& call) {
    parallel_for(call.threads(), blocks_ * shares_, grain_for(task_work_),
                 [&](int64_t begin, int64_t end, int thread) {
                   for (int64_t task = begin; task < end; ++task) {
                     const KeyShare share{.index = task % shares_, .count = shares_};
                     attention_.attend(call, rows_of(task / shares_), share, result_in(task),
                                       thread);
                   }
                 });
  }

  // In the order of the keys, whichever threads took them.
  void join_shares(const Call& call) {
    const auto join = [&](int64_t block) {
      const QueryRows rows = rows_of(block);
      const PartialResult whole = result_in(block * shares_);
      for (int64_t share = 1; share < shares_; ++share) {
        const PartialResult part = result_in(block * shares_ + share);
        for (int64_t row = 0; row < rows.count; ++row) {
          whole.softmaxes[row].absorb(part.softmaxes[row], floats(part.sums.at(row)),
                                      floats(whole.sums.at(row)), width_);
        }
      }
      attention_.finish(call, rows, whole);
    };
    parallel_for(call.threads(), blocks_, grain_for(shares_ * block_rows_ * width_),
                 [&](int64_t begin, int64_t end) {
                   for (int64_t block = begin; block < end; ++block) join(block);
                 });
  }

  int64_t head_rows_;
  int64_t block_rows_;
  int64_t width_;
  BlockAttention attention_;
  int64_t head_blocks_ = 0;
  int64_t blocks_ = 0;
  int64_t shares_ = 1;  // of each block's keys
  int64_t task_work_ = 0;
  Buffer sums_, softmaxes_;  // with a slot for each thread, or for each share of each block
};

bool has_blocks(const Call& call) {
  return call.input(1).dtype() == ASSAY_Q8_0 || call.input(2).dtype() == ASSAY_Q8_0;
}

Run prepare_on_floats(const Call& call) {
  require(!has_blocks(call), "needs keys and values of floats");
  return prepare_class<Attention>(Operand::f32)(call);
}

Run prepare_on_blocks(const Call& call) {
  require(has_blocks(call), "needs keys or values in q8_0");
  return prepare_class<Attention>(Operand::f32)(call);
}

Run prepare_in_f16(const Call& call) {
  require(!has_blocks(call), "needs keys and values of f16");
  require(is_half_factor(call.real("scale")), "the scale does not suit f16 arithmetic");
  return prepare_class<Attention>(Operand::f16)(call);
}

}  // namespace

void add_attention_kernels(Plugin& plugin) {
  add_variant(plugin, "attention", "fused_float", float_dtypes, 0, prepare_on_floats);
  add_variant(plugin, "attention", "online_q8_0", dtypes(ASSAY_F32), 0, prepare_on_blocks);
  add_variant(plugin, "masked_attention", "online", float_dtypes, 0,
              prepare_class<Attention>(Operand::f32));
  if (!cpu_features().fp16) return;
  add_kernel(plugin,
             {.name = "attention_f16_fp16",
              .op = "attention",
              .dtypes = dtypes(ASSAY_F16),
              .contract = "accumulator=f16"},
             prepare_in_f16);
}

}  // namespace assay::neon
