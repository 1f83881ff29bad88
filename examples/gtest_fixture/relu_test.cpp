// Your own GoogleTest binary, on assay's cases and checks. The kernel runs in a worker process.
#include <assay/gtest.h>

namespace {

using assay::axis;

const assay::Kernel my_relu({.plugin = MY_RELU_PLUGIN});

class Relu : public assay::KernelTest {};

TEST_P(Relu, IsRight) { EXPECT_THAT(check(my_relu, GetParam()), assay::Passes()); }

// One of assay's suites, narrowed to the kernel.
INSTANTIATE_TEST_SUITE_P(Precommit, Relu, assay::suite("precommit").op("relu").dtype("f32"),
                         assay::case_name);

// A dataset of your own axes.
INSTANTIATE_TEST_SUITE_P(Mine, Relu,
                         assay::cases("relu f32:{rows}x{n}",
                                      axis("rows", {1, 7}) * assay::vector_tails("n")),
                         assay::case_name);

}  // namespace
