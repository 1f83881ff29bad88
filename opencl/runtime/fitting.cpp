#include "opencl/runtime/fitting.h"

#include <algorithm>

namespace assay::opencl {
namespace {

thread_local const Limits* limits_in_force = nullptr;

}  // namespace

const Limits& limits_of(const Call& call) {
  return limits_in_force != nullptr ? *limits_in_force : device_of(call).limits;
}

Fitting::Fitting(const Call& call) : limits_(device_of(call).limits) { limits_in_force = &limits_; }

Fitting::~Fitting() { limits_in_force = nullptr; }

void Fitting::tighten(const Misfit& misfit) {
  if (misfit.excess_local_bytes > 0) {
    // A plan changes in steps, which a few bytes less would seldom reach.
    limits_.local_bytes -= std::max(misfit.excess_local_bytes, limits_.local_bytes / 8);
    require(limits_.local_bytes > 0, misfit.what());
  } else {
    require(0 < misfit.most_items && misfit.most_items < limits_.group_items, misfit.what());
    limits_.group_items = misfit.most_items;
  }
}

}  // namespace assay::opencl
