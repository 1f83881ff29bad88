#include "neon/families.h"

#include <utility>

#include "neon/gemm/variants.h"
#include "neon/lowbit/routed_product.h"
#include "neon/operands.h"
#include "neon/runtime/cpu.h"
#include "neon/vector/float8.h"

namespace assay::neon {
namespace {

// Without loops for int8 activations, the weights are decoded to f32.
using Loops = std::optional<DotLoops>;

// One that is left out before another is empty.
std::optional<Tensor> optional_input(const Call& call, int index) {
  if (index >= call.input_count() || call.input(index).size() == 0) return std::nullopt;
  return call.input(index);
}

// Checks the inputs from 1 up to but without `constants_end`, and the types of x, y and the bias.
void require_layer(const Call& call, int constants_end, const Epilogue& epilogue) {
  encoding_of(call.input(0), any_float_dtypes);
  encoding_of(call.output(), any_float_dtypes);
  if (epilogue.bias) encoding_of(*epilogue.bias, any_float_dtypes);
  for (int index = 1; index < constants_end; ++index) {
    require(call.input(index).raw().constant != 0, "the weights and the bias must be constant");
  }
}

int64_t output_rows(const Call& call) { return call.output().size(0, call.output().rank() - 1); }

std::unique_ptr<Method> method_for(const Call& call, const WeightSource& source,
                                   const Loops& loops) {
  const WeightShape shape(call.input(1));
  PackedWeights weights(shape, source, call.threads());
  if (!loops) return decoding_method(std::move(weights), shape.depth, output_rows(call));
  return int8_method(std::move(weights), shape.depth, output_rows(call), *loops);
}

// For weights that carry their own scales, or need none.
std::unique_ptr<Method> method_for(const Call& call, const Loops& loops) {
  const Tensor w = call.input(1);
  if (!loops && is_one_of(w, any_float_dtypes)) return decoding_method(w, output_rows(call));
  return method_for(call, quantized_weights(w), loops);
}

Run layer_run(const Call& call, const Epilogue& epilogue, std::unique_ptr<Method> method) {
  if (call.output().size() == 0) return do_nothing;
  return [product = RoutedProduct(call, WeightShape(call.input(1)), epilogue, std::move(method))](
             const Call& each) mutable { product.run(each); };
}

Run prepare_fully_connected(const Call& call, const Loops& loops) {
  const Tensor x = call.input(0), w = call.input(1);
  const Epilogue epilogue{.bias = optional_input(call, 2),
                          .low = static_cast<float>(call.reals("clamp")[0]),
                          .high = static_cast<float>(call.reals("clamp")[1])};
  require_layer(call, call.input_count(), epilogue);
  require(element_bytes(w.dtype()) < element_bytes(x.dtype()) || !is_one_of(w, any_float_dtypes),
          "float weights must be narrower than x");
  return layer_run(call, epilogue, method_for(call, loops));
}

Run prepare_matmul_nbits(const Call& call, const Loops& loops) {
  const Epilogue epilogue{.bias = optional_input(call, 4)};
  require_layer(call, call.input_count(), epilogue);
  const WeightSource source =
      grouped_weights(call.input(1), call.input(2), optional_input(call, 3), call.integer("block"));
  return layer_run(call, epilogue, method_for(call, source, loops));
}

Run prepare_expert_matmul(const Call& call, const Loops& loops) {
  require_layer(call, 2, {});
  encoding_of(call.input(2), dtypes(ASSAY_S32));
  std::unique_ptr<Method> method = method_for(call, loops);
  if (call.output().size() == 0) return do_nothing;
  return [product = RoutedProduct(call, WeightShape(call.input(1)), {}, std::move(method))](
             const Call& each) mutable {
    product.route(each.input(2).data<const int32_t>());
    product.run(each);
  };
}

void add_products(Plugin& plugin, const std::string& suffix, const Loops& loops) {
  const auto add = [&](const std::string& op, Run (*prepare)(const Call&, const Loops&)) {
    Description description{.name = op + "_" + suffix, .op = op, .dtypes = float_dtypes};
    if (loops) description.contract = "activations=int8/" + std::to_string(activation_span);
    add_kernel(plugin, description, [=](const Call& call) { return prepare(call, loops); });
  };
  add("fully_connected", prepare_fully_connected);
  add("matmul_nbits", prepare_matmul_nbits);
  add("expert_matmul", prepare_expert_matmul);
}

}  // namespace

void add_lowbit_product_kernels(Plugin& plugin) {
  const CpuFeatures cpu = cpu_features();
  add_products(plugin, "decoded", std::nullopt);
  add_products(plugin, "int8", baseline_dot_loops());
  if (cpu.dotprod) add_products(plugin, "int8_dotprod", dotprod_dot_loops());
  if (cpu.dotprod && cpu.i8mm) add_products(plugin, "int8_i8mm", i8mm_dot_loops());
}

}  // namespace assay::neon
