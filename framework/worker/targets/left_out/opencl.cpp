// The OpenCL target of a worker that was built without OpenCL's headers.
#include "framework/worker/stop.h"
#include "framework/worker/target_table.h"

namespace assay::worker {
namespace {

[[noreturn]] void refuse() {
  fail("assay was built without OpenCL; install the package ocl-icd-opencl-dev and build it again");
}

}  // namespace

TargetType opencl_target_type() {
  return {.id = ASSAY_TARGET_OPENCL,
          .traits = {.name = "opencl", .title = "OpenCL", .uses_device = true},
          .open = [](uint32_t) -> std::unique_ptr<Target> { refuse(); },
          .driver_stage = "the OpenCL driver",
          .list_devices = []() -> std::vector<protocol::Device> { refuse(); },
          .load_driver = [] {},
          .explain_link_error =
              [](std::string_view error) {
                if (error.find("undefined symbol: cl") != std::string_view::npos) refuse();
              }};
}

}  // namespace assay::worker
