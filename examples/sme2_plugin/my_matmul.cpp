// An SME2 kernel: a product of f32 matrices, as sums of outer products in two tiles of ZA.
// docs/sve-and-sme.md has the command that builds it.
//
//   assay validate --plugin ./my_matmul.so --cpu sme128,sme512
#include <arm_sme.h>

#include <assay/plugin.hpp>
#include <vector>

namespace {

using namespace assay::plugin;

struct Sizes {
  int64_t m, n, k;
};

// `columns` is a transposed, so that each step of the depth is one load.
__arm_new("za") __arm_locally_streaming void multiply(const float* columns, const float* b,
                                                      float* y, Sizes size) {
  const auto lanes = static_cast<int64_t>(svcntsw());
  for (int64_t row = 0; row < size.m; row += lanes) {
    const svbool_t rows = svwhilelt_b32(row, size.m);
    for (int64_t column = 0; column < size.n; column += 2 * lanes) {
      const svcount_t pair = svwhilelt_c32(column, size.n, 2);
      svzero_za();
      for (int64_t depth = 0; depth < size.k; ++depth) {
        const svfloat32_t left = svld1(rows, columns + depth * size.m + row);
        const svfloat32x2_t right = svld1_x2(pair, b + depth * size.n + column);
        svmopa_za32_m(0, rows, svptrue_b32(), left, svget2(right, 0));
        svmopa_za32_m(1, rows, svptrue_b32(), left, svget2(right, 1));
      }
      for (uint32_t slice = 0; slice < lanes && row + slice < size.m; ++slice) {
        const svfloat32_t first = svread_hor_za32_m(svundef_f32(), svptrue_b32(), 0, slice);
        const svfloat32_t second = svread_hor_za32_m(svundef_f32(), svptrue_b32(), 1, slice);
        svst1(pair, y + (row + slice) * size.n + column, svcreate2(first, second));
      }
    }
  }
}

auto prepare_matmul(const Call& call) {
  require(call.input(1).dtype() == ASSAY_F32 && call.output().dtype() == ASSAY_F32, "f32 only");
  require(call.input(0).rank() == 2 && call.input(1).rank() == 2, "no batches");
  require(!call.flag("transpose_a") && !call.flag("transpose_b"), "no transposes");
  const Sizes size{.m = call.output().dim(0), .n = call.output().dim(1), .k = call.input(0).dim(1)};

  return [size, columns = std::vector<float>(size.m * size.k)](const Call& run) mutable {
    const float* a = run.input(0).data<float>();
    for (int64_t row = 0; row < size.m; ++row) {
      for (int64_t depth = 0; depth < size.k; ++depth) {
        columns[depth * size.m + row] = a[row * size.k + depth];
      }
    }
    multiply(columns.data(), run.input(1).data<float>(), run.output().data<float>(), size);
  };
}

}  // namespace

const AssayPlugin* assay_plugin() {
  static Plugin plugin("my_sme2");
  plugin.add({.name = "matmul_f32", .op = "matmul", .dtypes = dtypes(ASSAY_F32)}, prepare_matmul);
  return plugin.get();
}
