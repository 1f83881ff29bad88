#include "opencl/nvidia/retarget.h"

#include <string_view>

namespace assay::opencl {
namespace {

constexpr size_t nowhere = std::string::npos;

void change_target(std::string& ptx) {
  constexpr std::string_view target = ".target sm_90";
  const size_t place = ptx.find(target);
  require(place != nowhere, "the driver does not compile to PTX for sm_90");
  if (ptx[place + target.size()] != 'a') ptx.insert(place + target.size(), "a");
}

void switch_on_hopper_lines(std::string& ptx) {
  constexpr std::string_view marker = "//sm_90a ";
  for (size_t at = ptx.find(marker); at != nowhere; at = ptx.find(marker, at)) {
    ptx.replace(at, marker.size(), marker.size(), ' ');
  }
}

void insert_before_bodies(std::string& ptx, const std::string& directives) {
  for (size_t at = ptx.find(".entry "); at != nowhere; at = ptx.find(".entry ", at + 1)) {
    ptx.insert(ptx.find("\n{", at), directives);
  }
}

}  // namespace

std::string directives_of(const Program& program) {
  if (program.registers == 0) return "";
  return "\n.maxnreg " + std::to_string(program.registers);
}

std::string retargeted(std::string ptx, const Program& program) {
  change_target(ptx);
  switch_on_hopper_lines(ptx);
  insert_before_bodies(ptx, directives_of(program));
  return ptx;
}

}  // namespace assay::opencl
