#include "framework/backend/devices.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "framework/support/text.h"

namespace assay {
namespace {

enum class Match : uint8_t { none, driver_or_kind, part_of_name, whole_name };
enum class Speed : uint8_t { emulated, ordinary, gpu };

bool contains(std::string_view text, std::string_view part) {
  return lower_case(text).find(lower_case(part)) != std::string::npos;
}

Match match_of(const protocol::Device& device, std::string_view wanted) {
  if (device.name == wanted) return Match::whole_name;
  if (contains(device.name, wanted)) return Match::part_of_name;
  if (contains(device.driver, wanted) || contains(device.kind, wanted))
    return Match::driver_or_kind;
  return Match::none;
}

Speed speed_of(const protocol::Device& device) {
  if (device.kind == "gpu") return Speed::gpu;
  return device.kind == "emulated" ? Speed::emulated : Speed::ordinary;
}

}  // namespace

std::vector<protocol::Device> list_devices(Connection& worker, const TargetTraits& target) {
  std::vector<protocol::Device> devices;
  try {
    worker.exchange(start_up_seconds, [&] {
      worker.send(protocol::ListDevices{.target = target.name});
      devices = worker.receive<protocol::Devices>().devices;
    });
  } catch (const WorkerFault& fault) {
    refuse("{}", fault.what());
  }
  return devices;
}

size_t choose_device(std::span<const protocol::Device> devices, const TargetTraits& target,
                     std::string_view wanted) {
  if (devices.empty()) {
    refuse("there is no {} device; install the package {}", target.title, target.driver_package);
  }
  const auto best = std::ranges::max_element(devices, {}, [&](const protocol::Device& device) {
    return std::pair(match_of(device, wanted), speed_of(device));
  });
  if (match_of(*best, wanted) == Match::none) {
    std::vector<std::string> names;
    for (const protocol::Device& device : devices) names.push_back("'" + device.name + "'");
    throw NoSuchDevice(fmt::format("no {} device matches '{}'; this machine has {}", target.title,
                                   excerpt(wanted), fmt::join(names, ", ")));
  }
  return best - devices.begin();
}

DeviceInfo device_info(const protocol::Device& device) {
  return {.name = device.name,
          .kind = device.kind,
          .driver = device.driver,
          .cache_bytes = device.cache_bytes,
          .features = device.features,
          .classless_name = device.classless_name};
}

DeviceInfo host_info(const protocol::Hello& hello) {
  DeviceInfo host = {.name = hello.cpu,
                     .kind = "cpu",
                     .driver = hello.system,
                     .cache_bytes = hello.cache_bytes,
                     .classless_name = hello.classless_cpu};
  if (hello.emulated) {
    host = {.name = "emulated " + hello.architecture, .kind = "emulated", .driver = "QEMU"};
  }
  host.features = hello.features;
  host.sve_bits = static_cast<int>(hello.sve_bits);
  host.sme_bits = static_cast<int>(hello.sme_bits);
  return host;
}

}  // namespace assay
