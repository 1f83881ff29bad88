// The devices that a worker has, and the choice among them.
#pragma once

#include <assay/error.h>

#include <span>
#include <string>
#include <vector>

#include "framework/backend/connection.h"

namespace assay {

// The device that --device names is not there, which is an error even for a default backend.
struct NoSuchDevice : InputError {
  using InputError::InputError;
};

// Throws InputError.
std::vector<protocol::Device> list_devices(Connection& worker, const TargetTraits& target);
// The index of the fastest device whose name holds `wanted`, or else whose driver or kind does.
// Throws InputError.
size_t choose_device(std::span<const protocol::Device> devices, const TargetTraits& target,
                     std::string_view wanted);

DeviceInfo device_info(const protocol::Device& device);
// The processor that the worker itself runs on.
DeviceInfo host_info(const protocol::Hello& hello);

}  // namespace assay
