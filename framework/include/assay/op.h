// The one definition of an op, from which it gets validation, fuzzing and benchmarks.
#pragma once

#include <assay/bounded.h>
#include <assay/error.h>
#include <assay/fill.h>
#include <assay/params.h>
#include <assay/shortcuts.h>
#include <assay/tensor.h>
#include <assay/turns.h>

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace [[gnu::visibility("default")]] assay {

// A case without its values.
struct Signature {
  std::vector<TensorType> inputs;
  Params params;
  std::vector<TensorType> outputs;
};

struct Input {
  std::string name;
  bool optional = false;
  // The last input may repeat, as concat's does.
  bool repeats = false;
  // A weight or a bias: kernels may read it in prepare.
  bool constant = false;
  // Set where per-channel scales are allowed: their axis, given the resolved signature.
  std::function<int(const Signature&)> channel_axis = {};
  // For an input with a domain of its own, such as indices, boxes or a variance: rewrites the
  // tensor after the pattern has filled it. It must not call libm, which differs by platform.
  std::function<void(Tensor&, const Signature&, Fill, Random&)> adjust = {};
  // What it may be in place of the case's dtype, where that is a float: a weight's block formats,
  // say. Generated cases draw from these, and --dtype selects by them. No other input may hold
  // blocks or packed integers, unless they are among Op::dtypes.
  DTypeSet other_dtypes = {};
  // Though it is optional, only a kernel with ASSAY_WITHOUT_WEIGHT gets a case that lacks it.
  bool is_usual_weight = false;
};

struct Output {
  std::string name;
  // The case line must give `out=`, as for cast.
  bool stated = false;
  // Only a leading part is valid, so `expect=` may be shorter.
  bool counted = false;
  std::function<int(const Signature&)> channel_axis = {};
  // What `out=` may name.
  DTypeSet dtypes = all_dtypes;
};

// What an oracle is given. Everything it refers to outlives the oracle.
struct Call {
  std::span<const Tensor> inputs;
  const Params& params;
  // A quantization that assay has yet to fit is empty.
  std::span<const TensorType> outputs;
  Arithmetic arithmetic = {};
  // For an op that `follows_decisions`: the outputs under test. Empty if there are none.
  std::span<const Tensor> actual = {};
};

// Gives any one element of any output. Each thread that checks a case makes an oracle of its own
// and asks it for rising indices, with gaps, so an oracle may keep the row that it is in.
using Oracle = std::function<Bounded(size_t output, int64_t index)>;

// Rows of consecutive elements of one output.
struct Block {
  size_t output = 0;
  int64_t first = 0;  // the flat index of the first row's first element
  int64_t rows = 1;
  int64_t length = 0;                  // of each row
  int64_t stride = 0;                  // from one row's first flat index to the next one's
  std::vector<Bounded> elements = {};  // rows * length of them
};

// Gives the elements of an Oracle a block at a time, for an op where that is much faster.
struct BlockOracle {
  // So many blocks hold every element of every output once. Where they lie must not depend on the
  // inputs' values.
  int64_t count = 0;
  // Sets all of `block`, which may hold an earlier one. Threads call it at once, in any order.
  std::function<void(int64_t number, Block& block)> compute = {};
};

struct Cost {
  double flops = 0;
  // The least traffic to memory: inputs read once and outputs written once.
  double bytes = 0;
  // Those of `flops` that a kernel may skip, such as taps on padding. No limit counts them.
  double avoidable_flops = 0;
  // Whether `flops` are sums of products, which tensor cores and the like can do.
  bool suits_matrix_units = false;
};

// The bytes of every input and output.
double tensor_bytes(const Signature& signature);

// What the cases that a family shares need to know of one op. Their usual fill is the op's first.
struct CaseHints {
  // The parameters of most cases, as a case line spells them: "min=-0.3 max=0.6".
  std::string usual_params = {};
  // More settings, each of which gets a few cases of a unary or binary op. "" is the defaults.
  std::vector<std::string> other_params = {};
  // For a reduction: the fill under which one lost element shows in a long row, and the fill under
  // which a wrong starting value or a stray lane shows. If unset: the usual one.
  std::optional<Fill> long_row_fill = {};
  std::optional<Fill> identity_fill = {};
};

class Draw;

struct Op {
  std::string name;
  std::string summary;
  std::vector<Input> inputs;
  std::vector<Param> params = {};
  std::vector<Output> outputs = {{"y"}};
  // The case dtypes that a complete backend covers.
  DTypeSet dtypes = float_dtypes;
  // A valid case line.
  std::string example;
  // The patterns that stress the op. Benchmarks use the first.
  std::vector<Fill> fills = {Fill::uniform};
  // Checks the inputs and parameters, throwing InputError; brings the parameters to their
  // canonical form (lists at full length, axes non-negative); and appends the outputs. A quantized
  // output that is given no quantization is fitted to the values. `out=` is applied afterwards.
  std::function<void(Signature&)> resolve;
  std::function<Oracle(const Call&)> oracle;
  // If unset: one operation for each output element, and tensor_bytes.
  std::function<Cost(const Signature&)> cost = {};
  // If unset: the first input's.
  std::function<DType(const Signature&)> case_dtype = {};
  // Whether a quantized output gets the room that fixed-point requantization needs. Without it,
  // a bound of 0 demands ties to even.
  bool requantizes = true;
  // The oracle reads Call::actual, to go the kernel's way where rounding could tip a decision.
  bool follows_decisions = false;
  // An op of the family "unary", "binary" or "reduction" gets that family's cases, in its own
  // dtypes. An op for which no family has a case gets its example.
  std::string family = {};
  // The oracle's bound in words, with its reason, for the op reference.
  std::string bound = {};
  // Case lines for the suite `operators`. "{dtype}" stands for each of f32, f16, bf16, qasymm8,
  // qasymm8_signed and s32 that is among `dtypes`, and "{bias}" for the dtype of its bias. If
  // empty: the family's lines, or else the example.
  std::vector<std::string> benchmarks = {};
  CaseHints hints = {};
  // A faster form of `oracle`, for large cases. It leaves one to `oracle` by giving no blocks.
  std::function<BlockOracle(const Call&)> block_oracle = {};
  // Picks the shapes and parameters of a generated case: see <assay/draw.h>. If unset, assay learns
  // from `example` and `resolve` which sizes belong together.
  std::function<void(Draw&)> draw = {};
  // The oracle finds what a kernel declares of these in Arithmetic::shortcuts.
  ContractWords contract_words = {};
  // For an op that sums floats: how to show a lost term under a contract. See <assay/turns.h>.
  std::function<Sums(const Signature&)> sums = {};
};

}  // namespace assay
