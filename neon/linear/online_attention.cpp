// masked_attention, and attention on q8_0, with an online softmax in f32. A thread takes a block of
// queries through the keys that they see, a tile at a time, so its memory is independent of the
// tokens, and a window costs only its own length.
#include "neon/families.h"

#include <algorithm>
#include <optional>

#include "neon/gemm/thin.h"
#include "neon/linear/attention_weights.h"
#include "neon/linear/cache.h"
#include "neon/normalization/mask.h"
#include "neon/operands.h"
#include "neon/vector/functions.h"
#include "neon/vector/loops.h"

namespace assay::neon {
namespace {

constexpr int64_t float_bytes = sizeof(float);
constexpr int64_t panel_columns = panel_sum_bytes / float_bytes;
constexpr int64_t block_rows = 60;
constexpr int64_t tile_keys = 128;
// An odd number of cache lines spreads the rows over the sets of the cache.
constexpr int64_t score_stride = tile_keys * float_bytes + panel_sum_bytes;
constexpr int mask_input = 3;
constexpr int sinks_input = 4;

float* floats(Target view) { return reinterpret_cast<float*>(view.data); }

struct Keys {
  int64_t first;
  int64_t end;

  int64_t count() const { return end - first; }
};

// Which keys a token sees by its position.
struct Sight {
  explicit Sight(const Call& call) : causal(call.flag("causal")), keys(call.input(1).dim(2)) {
    if (call.op() == "attention") return;
    offset = call.integer("offset");
    window = call.integer("window");
  }

  int64_t first(int64_t token) const {
    return window == 0 ? 0 : std::clamp<int64_t>(offset + token + 1 - window, 0, keys);
  }
  int64_t end(int64_t token) const {
    return causal ? std::clamp<int64_t>(offset + token + 1, 0, keys) : keys;
  }

  bool causal;
  int64_t keys;
  int64_t offset = 0;
  int64_t window = 0;
};

// Queries that use one head of keys and values, and a thread's memory for them. Those of one token
// come together, so that a block sees few keys and reads each once for all the heads that share it.
struct Block {
  int64_t key_head;  // over all batches
  int64_t first_row;
  int64_t rows;
  Target queries, scores, sums;
  std::byte* decoded;
  std::byte* panel;
  RunningSoftmax softmaxes[block_rows] = {};
};

class OnlineAttention {
 public:
  explicit OnlineAttention(const Call& call)
      : q_(call.input(0), Operand::f32),
        result_(Operand::f32, call.output()),
        k_(call, 1),
        v_(call, 2),
        sight_(call),
        scale_(static_cast<float>(call.real("scale"))),
        softcap_(call.op() == "attention" ? 0 : static_cast<float>(call.real("softcap"))),
        heads_(call.input(0).dim(1)),
        sharing_(heads_ / call.input(1).dim(1)),
        tokens_(call.input(0).dim(2)),
        depth_(call.input(0).dim(3)),
        width_(call.input(2).dim(3)) {
    if (call.input_count() > sinks_input) {
      sinks_ = encoding_of(call.input(sinks_input), float_dtypes);
    }
    if (call.output().size() == 0) return;
    if (call.input_count() > mask_input && call.input(mask_input).size() > 0) {
      const int64_t logits[] = {call.input(0).dim(0), heads_, tokens_, sight_.keys};
      mask_.emplace(call.input(mask_input), logits);
    }
    const int64_t rows = std::min(block_rows, sharing_ * tokens_);
    const int threads = call.threads();
    queries_ = Buffer(threads, rows * depth_ * float_bytes);
    scores_ = Buffer(threads, rows * score_stride);
    sums_ = Buffer(threads, rows * sums_stride());
    decoded_ = Buffer(threads, std::min(tile_keys, sight_.keys) *
                                   std::max(k_.decoded_row_bytes(), v_.decoded_row_bytes()));
    // A panel of keys or of values, or one row of sums.
    panel_ =
        Buffer(threads, std::max(std::max(depth_, tile_keys) * panel_sum_bytes, sums_stride()));
    call.report_workspace(queries_.bytes() + scores_.bytes() + sums_.bytes() + decoded_.bytes() +
                          panel_.bytes());
  }

  void run(const Call& call) {
    if (call.output().size() == 0) return;
    const int64_t head_rows = sharing_ * tokens_;
    const int64_t blocks = divide_up(head_rows, block_rows);
    const int64_t work = std::min(block_rows, head_rows) * sight_.keys * (depth_ + width_) / 4;
    parallel_for(call.threads(), call.input(1).size(0, 2) * blocks, grain_for(work),
                 [&](int64_t begin, int64_t end, int thread) {
                   for (int64_t task = begin; task < end; ++task) {
                     const int64_t first_row = task % blocks * block_rows;
                     Block block{.key_head = task / blocks,
                                 .first_row = first_row,
                                 .rows = std::min(block_rows, head_rows - first_row),
                                 .queries = {queries_[thread], depth_ * float_bytes},
                                 .scores = {scores_[thread], score_stride},
                                 .sums = {sums_[thread], sums_stride()},
                                 .decoded = decoded_[thread],
                                 .panel = panel_[thread]};
                     attend(call, block);
                   }
                 });
  }

 private:
  int64_t sums_stride() const { return round_up(width_, panel_columns) * float_bytes; }
  int64_t token_of(const Block& block, int64_t row) const {
    return (block.first_row + row) / sharing_;
  }
  // Over all batches.
  int64_t head_of(const Block& block, int64_t row) const {
    return block.key_head * sharing_ + (block.first_row + row) % sharing_;
  }
  // Its row in q and in y.
  int64_t query_of(const Block& block, int64_t row) const {
    return head_of(block, row) * tokens_ + token_of(block, row);
  }

  void attend(const Call& call, Block& block) const {
    const Source q{source_of(call), depth_ * q_.from_bytes()};
    for (int64_t row = 0; row < block.rows; ++row) {
      q_(q.at(query_of(block, row)), block.queries.at(row), 1, depth_);
      std::fill_n(block.sums.at(row).data, sums_stride(), std::byte{});
      block.softmaxes[row] = start_softmax(call, head_of(block, row) % heads_);
    }
    const int64_t end = sight_.end(token_of(block, block.rows - 1));
    for (int64_t key = sight_.first(token_of(block, 0)); key < end; key += tile_keys) {
      const Keys tile{key, std::min(key + tile_keys, end)};
      score(call, block, tile);
      for (int64_t row = 0; row < block.rows; ++row) weigh(call, block, row, tile);
      add_values(call, block, tile);
    }
    const Target y{target_of(call), width_ * result_.to_bytes()};
    for (int64_t row = 0; row < block.rows; ++row) {
      // A query that saw no key keeps its zeros. Plain attention has no such rule.
      const float total = block.softmaxes[row].total;
      if (total != 0 || call.op() == "attention")
        divide_row(floats(block.sums.at(row)), width_, total);
      result_(block.sums.at(row), y.at(query_of(block, row)), 1, width_);
    }
  }

  // A sink is the first logit.
  RunningSoftmax start_softmax(const Call& call, int64_t head) const {
    float sink = -infinity;
    if (sinks_) sinks_->decode(sinks_->at(source_of(call, sinks_input), head), &sink, 1);
    return {.largest = sink, .total = sink == -infinity ? 0.0F : 1.0F};
  }

  Source rows_of(const Cache& cache, const Call& call, const Block& block, Keys tile) const {
    return cache.rows(call, block.key_head * sight_.keys + tile.first, tile.count(), block.decoded);
  }

  void score(const Call& call, const Block& block, Keys tile) const {
    const Matrix keys{rows_of(k_, call, block, tile), /*transposed=*/true, depth_, tile.count()};
    if (block.rows <= most_thin_rows) {
      for (int64_t row = 0; row < block.rows; ++row) {
        multiply_thin(floats(block.queries.at(row)), keys, k_.dtype(),
                      floats(block.scores.at(row)));
      }
      return;
    }
    for (int64_t key = 0; key < tile.count(); key += panel_columns) {
      pack(k_, keys, key, block.panel);
      microkernel_f32.multiply({.a = block.queries,
                                .rows = block.rows,
                                .b = block.panel,
                                .lanes = depth_,
                                .initial = {zeros_},
                                .output = block.scores.at(0, key * float_bytes)});
    }
  }

  // From one row's products with a tile of keys to their weights.
  void weigh(const Call& call, Block& block, int64_t row, Keys tile) const {
    float* const logits = floats(block.scores.at(row));
    const int64_t token = token_of(block, row);
    const int64_t first = std::clamp(sight_.first(token), tile.first, tile.end) - tile.first;
    const int64_t end = std::clamp(sight_.end(token), tile.first, tile.end) - tile.first;
    scale_scores(logits, tile.count(), scale_, softcap_);
    if (mask_) {
      const int64_t index = query_of(block, row) * sight_.keys + tile.first + first;
      mask_->add(call.input(mask_input), index, end - first, logits + first);
    }
    std::fill_n(logits, first, -infinity);
    std::fill(logits + end, logits + tile.count(), -infinity);
    const float decay = block.softmaxes[row].take(logits, tile.count());
    if (decay != 1) multiply_row(floats(block.sums.at(row)), width_, decay);
  }

  void add_values(const Call& call, const Block& block, Keys tile) const {
    const Matrix values{rows_of(v_, call, block, tile), /*transposed=*/false, tile.count(), width_};
    if (block.rows <= most_thin_rows) {
      auto* const of_tile = reinterpret_cast<float*>(block.panel);
      for (int64_t row = 0; row < block.rows; ++row) {
        multiply_thin(floats(block.scores.at(row)), values, v_.dtype(), of_tile);
        float* const sums = floats(block.sums.at(row));
        transform(sums, width_, [](float32x4_t a, float32x4_t b) { return a + b; }, sums, of_tile);
      }
      return;
    }
    for (int64_t column = 0; column < width_; column += panel_columns) {
      pack(v_, values, column, block.panel);
      const Target sums = block.sums.at(0, column * float_bytes);
      microkernel_f32.multiply({.a = block.scores,
                                .rows = block.rows,
                                .b = block.panel,
                                .lanes = tile.count(),
                                .initial = sums,
                                .output = sums});
    }
  }

  static void pack(const Cache& cache, const Matrix& matrix, int64_t column, std::byte* panel) {
    const Conversion& conversion = cache.conversion();
    pack_lanes(microkernel_f32, conversion,
               matrix.panel(column, panel_columns, conversion.from_bytes()), panel);
  }

  static constexpr std::byte zeros_[panel_sum_bytes] = {};

  Conversion q_, result_;
  Cache k_, v_;
  Sight sight_;
  float scale_, softcap_;
  int64_t heads_, sharing_, tokens_, depth_, width_;
  std::optional<Mask> mask_;
  std::optional<Encoding> sinks_;
  Buffer queries_, scores_, sums_, decoded_, panel_;
};

Run prepare_on_blocks(const Call& call) {
  require(call.input(1).dtype() == ASSAY_Q8_0 || call.input(2).dtype() == ASSAY_Q8_0,
          "needs keys or values in q8_0");
  return prepare_class<OnlineAttention>()(call);
}

}  // namespace

void add_online_attention_kernels(Plugin& plugin) {
  add_variant(plugin, "masked_attention", "online", float_dtypes, 0,
              prepare_class<OnlineAttention>());
  add_variant(plugin, "attention", "online_q8_0", dtypes(ASSAY_F32), 0, prepare_on_blocks);
}

}  // namespace assay::neon
