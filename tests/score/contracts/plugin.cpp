#include "tests/score/contracts/contracts.h"

namespace score::contracts {
namespace {

assay::plugin::Description described(const Declaration& declaration, const std::string& prefix) {
  return {.name = prefix + declaration.name,
          .op = declaration.op,
          .dtypes = declaration.dtypes,
          .contract = declaration.contract};
}

Prepare accepting_all(const Run& run) {
  return [run](const Call&) { return run; };
}

}  // namespace

void DeclaredKernels::correct(const Declaration& declaration, const Prepare& prepare) {
  kernels_.add(described(declaration, "correct."), prepare);
  assay::plugin::Description twin = described(declaration, "undeclared.");
  twin.contract.clear();
  kernels_.add(twin, prepare);
}

void DeclaredKernels::correct(const Declaration& declaration, const Run& run) {
  correct(declaration, accepting_all(run));
}

void DeclaredKernels::faulty(const Declaration& declaration, const Prepare& prepare) {
  kernels_.add(described(declaration, ""), prepare);
}

void DeclaredKernels::faulty(const Declaration& declaration, const Run& run) {
  faulty(declaration, accepting_all(run));
}

}  // namespace score::contracts

const AssayPlugin* assay_plugin() {
  namespace contracts = score::contracts;
  static assay::plugin::Plugin plugin("score_contracts");
  contracts::DeclaredKernels kernels(plugin);
  for (const auto add :
       {contracts::add_approximations, contracts::add_attention, contracts::add_domains,
        contracts::add_gates, contracts::add_norms, contracts::add_products,
        contracts::add_reductions, contracts::add_softmax, contracts::add_winograd}) {
    add(kernels);
  }
  return plugin.get();
}
