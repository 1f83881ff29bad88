// Your own Google Benchmark binary, on assay's cases. Only a kernel that is right gets a time.
#include <assay/benchmark.h>

namespace {

const assay::Kernel my_relu({.plugin = MY_RELU_PLUGIN});

void relu(benchmark::State& state, const assay::TestCase& test_case) {
  assay::report(state, measure(my_relu, test_case));
}

// One of assay's suites, narrowed to the kernel.
ASSAY_BENCHMARK(relu, assay::suite("operators").op("relu").dtype("f32"));

// A dataset of your own axes.
ASSAY_BENCHMARK(relu, assay::cases("relu f32:{n}", assay::axis("n", {1 << 10, 1 << 16})));

}  // namespace

int main(int argc, char** argv) { return assay::benchmark_main(argc, argv); }
