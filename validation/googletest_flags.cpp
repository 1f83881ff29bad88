#include "validation/googletest_flags.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "framework/results/results.h"
#include "framework/support/files.h"
#include "framework/support/text.h"

namespace assay {
namespace {

// Takes the variables out of the environment, or GoogleTest would divide the shard once more.
Shard take_shard() {
  const char* const index_text = std::getenv("GTEST_SHARD_INDEX");
  const char* const count_text = std::getenv("GTEST_TOTAL_SHARDS");
  if (index_text == nullptr && count_text == nullptr) return {};
  if (index_text == nullptr || count_text == nullptr) {
    refuse("set both GTEST_SHARD_INDEX and GTEST_TOTAL_SHARDS, or neither");
  }
  const auto number = [](const char* name, const char* text) {
    return with_context(name, [&] { return parse_integer(text); });
  };
  const int64_t index_from_0 = number("GTEST_SHARD_INDEX", index_text);
  const int64_t count = number("GTEST_TOTAL_SHARDS", count_text);
  if (index_from_0 < 0 || index_from_0 >= count || count > max_shard_count) {
    refuse("there is no GTEST_SHARD_INDEX {} among GTEST_TOTAL_SHARDS {}", index_from_0, count);
  }
  unsetenv("GTEST_SHARD_INDEX");
  unsetenv("GTEST_TOTAL_SHARDS");
  return {.index = static_cast<int>(index_from_0) + 1, .count = static_cast<int>(count)};
}

}  // namespace

GoogleTestFlags use_googletest_flags(std::vector<std::string> flags) {
  flags.insert(flags.begin(), "assay");
  std::vector<char*> arguments;
  for (std::string& flag : flags) arguments.push_back(flag.data());
  int count = static_cast<int>(arguments.size());
  arguments.push_back(nullptr);
  testing::InitGoogleTest(&count, arguments.data());
  if (count > 1) refuse("unknown flag {}", excerpt(arguments[1]));

  const Shard shard = take_shard();
  if (testing::GTEST_FLAG(list_tests)) return {.list_only = true};
  return {.output_file = googletest_output_file(testing::GTEST_FLAG(output)), .shard = shard};
}

std::string googletest_output_file(std::string_view value) {
  if (value.empty()) return {};
  const size_t colon = value.find(':');
  const std::string format(value.substr(0, colon));
  const std::vector<std::string> formats{"xml", "json"};
  if (std::ranges::count(formats, format) == 0) refuse_unknown("--gtest_output", format, formats);
  if (colon == std::string_view::npos) return "test_detail." + format;

  const std::filesystem::path path = value.substr(colon + 1);
  std::error_code reported_as_unwritable;
  std::filesystem::create_directories(path.parent_path(), reported_as_unwritable);
  if (path.has_filename()) return path;
  require_writable(path / ("assay." + format));
  return {};
}

}  // namespace assay
