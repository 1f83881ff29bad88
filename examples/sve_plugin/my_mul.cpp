// An SVE kernel, which must be right at every vector length.
//
//   aarch64-linux-gnu-g++ -std=c++20 -O2 -march=armv8-a+sve -shared -fPIC
//       $(pkg-config --cflags assay) my_mul.cpp -o my_mul.so
//   assay validate --plugin ./my_mul.so --cpu sve128,sve256,sve512
#include <arm_sve.h>

#include <assay/plugin.hpp>

namespace {

using namespace assay::plugin;

void multiply(const float* a, const float* b, float* y, int64_t count) {
  const auto lanes = static_cast<int64_t>(svcntw());
  for (int64_t i = 0; i < count; i += lanes) {
    const svbool_t active = svwhilelt_b32(i, count);
    svst1(active, y + i, svmul_x(active, svld1(active, a + i), svld1(active, b + i)));
  }
}

auto prepare_mul(const Call& call) {
  require(call.input(1).dtype() == ASSAY_F32 && call.output().dtype() == ASSAY_F32, "f32 only");
  const int64_t count = call.output().size();
  require(call.input(0).size() == count && call.input(1).size() == count, "no broadcasting");

  return [count](const Call& run) {
    multiply(run.input(0).data<float>(), run.input(1).data<float>(), run.output().data<float>(),
             count);
  };
}

}  // namespace

const AssayPlugin* assay_plugin() {
  static Plugin plugin("my_sve");
  plugin.add(
      {.name = "mul_f32", .op = "mul", .dtypes = dtypes(ASSAY_F32), .traits = ASSAY_IN_PLACE},
      prepare_mul);
  return plugin.get();
}
