// Linux's small files in /proc and /sys. One that is absent or may not be read counts as empty.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace assay::worker {

using CoreSet = std::set<int>;

// Without its last line break.
std::string text_of_file(const std::string& path);
// The decimal or hexadecimal number that a file starts with, or 0.
uint64_t number_in_file(const std::string& path);
// From a list such as "0-3,6".
CoreSet cores_in_file(const std::string& path);
// In alphabetical order.
std::vector<std::string> names_in_folder(const std::string& path);

// The value on the first line that reads "NAME : VALUE", or nothing.
std::string cpuinfo_field(std::string_view cpuinfo, std::string_view name);

}  // namespace assay::worker
