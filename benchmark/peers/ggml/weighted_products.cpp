// fully_connected and expert_matmul with weights in blocks, or in another float than x.
// ggml converts x in each run, to the type that it multiplies those weights by.
#include "cpu.h"
#include "graph.h"

namespace assay::peers::ggml {
namespace {

enum class Layout : uint8_t { plain, repacked };

// A multiple of the number of rows that any core interleaves.
constexpr int64_t rows_of_any_panel = 16;

Node weights(Graph& graph, const Call& call, Layout layout) {
  const Tensor w = call.input(1);
  if (layout == Layout::plain) return graph.weight(1, shape_of(w));
  ggml_backend_buffer_type_t buffer = repacking_buffer(type_of(w), w.dim(-2));
  require(buffer != nullptr, "ggml does not repack this number of rows");
  return graph.weight(1, shape_of(w), buffer);
}

Graph fully_connected(const Call& call, Layout layout) {
  Graph graph(call);
  Node x = graph.as_type(graph.input(0), GGML_TYPE_F32);
  Node sums = ggml_mul_mat(graph.context(), weights(graph, call, layout), x);
  return graph.finish(graph.with_bias_and_clamp(sums, {sums->ne[0], 1, 1, 1}));
}

Graph expert_matmul(const Call& call, Layout layout) {
  const Tensor x = call.input(0);
  const int64_t rows_of_a_token = x.rank() == 3 ? x.dim(1) : 1;
  // With repacked weights, an expert's list of rows has room for only one of each token.
  const bool repeats_experts = call.input(2).dim(1) > call.input(1).dim(0);
  require(layout == Layout::plain || !repeats_experts, "a token that repeats an expert");
  Graph graph(call);
  Node rows = graph.input(0, {x.dim(-1), rows_of_a_token, x.dim(0), 1});
  return graph.finish(ggml_mul_mat_id(graph.context(), weights(graph, call, layout),
                                      graph.as_type(rows, GGML_TYPE_F32), graph.input(2)));
}

struct Weights {
  std::string name;
  AssayDType dtype;
  uint64_t case_dtypes;
  std::string contract;
  Layout layout = Layout::plain;
};

void add_both_products(Plugin& plugin, const Weights& kind) {
  const auto add = [&](const std::string& op, auto prepare) {
    plugin::Description description = needs(op, f32);
    description.name = op + "_" + kind.name;
    description.op = op;
    description.dtypes = kind.case_dtypes;
    description.contract = kind.contract;
    plugin.add(std::move(description), [=](const Call& call) {
      require(call.input(1).dtype() == kind.dtype, "the weights' dtype");
      require(is_float(call.input(0)) && is_float(call.output()), "a dtype other than a float");
      return prepare(call, kind.layout);
    });
  };
  add("fully_connected", fully_connected);
  add("expert_matmul", expert_matmul);
}

// x becomes q8_k for the formats of 256 elements, and q8_0 or q8_1 for the others.
const char* contract_for(const BlockFormat& format) {
  if (ggml_blck_size(format.type) == 256) return "activations=int8/256";
  return "activations=int8/32 activation_scale=f16";
}

}  // namespace

void add_weighted_products(Plugin& plugin) {
  for (const BlockFormat& format : block_formats) {
    Weights blocks{format.name, format.dtype, dtypes(format.dtype), contract_for(format)};
    add_both_products(plugin, blocks);
    if (repacking_buffer(format.type, rows_of_any_panel) == nullptr) continue;
    blocks.name = "repacked_" + blocks.name;
    blocks.layout = Layout::repacked;
    add_both_products(plugin, blocks);
  }
  // A larger x becomes infinite, and the clamp would lose the NaN that may follow.
  std::string in_f16 = "domain=-65504,65504 operands=f16";
  if (cpu_has("FP16_VA")) in_f16 += " accumulator=f16";
  add_both_products(plugin, {"f32_by_f16", ASSAY_F16, f32, in_f16});
  add_both_products(plugin,
                    {"f32_by_bf16", ASSAY_BF16, f32, "domain=-3.38e38,3.38e38 operands=bf16"});
}

}  // namespace assay::peers::ggml
