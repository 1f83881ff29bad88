#include "report/merge.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "framework/support/text.h"
#include "report/summary.h"

namespace assay {
namespace {

// A benchmark checks less than a validation does, so neither may replace the other's result.
std::string kind_of(const RunContext& context) {
  for (const std::string_view word : split(context.command, ' ')) {
    if (word == "validate" || word == "bench" || word == "fuzz") return std::string(word);
  }
  return {};
}

// A file, and the key under which each of its results replaces an older one.
struct Part {
  ResultsFile* file;
  std::vector<std::string> keys;

  const RunContext& context() const { return file->run.context; }
};

Part part_of(ResultsFile& file) {
  Part part{&file, {}};
  const std::string kind = kind_of(file.run.context);
  part.keys.reserve(file.run.results.size());
  for (const Result& result : file.run.results) part.keys.push_back(identity(result) + kind);
  return part;
}

using Latest = std::unordered_map<std::string_view, const Part*>;

// The last of the earlier parts that has one of this part's results.
const Part* overlapped(const Part& part, const Latest& latest) {
  const Part* last = nullptr;
  for (const std::string& key : part.keys) {
    if (const auto found = latest.find(key); found != latest.end()) {
      if (last == nullptr || found->second > last) last = found->second;
    }
  }
  return last;
}

// The same shard on another day or commit is history.
bool is_same_shard(const RunContext& a, const RunContext& b) {
  constexpr size_t day = sizeof "2000-01-01" - 1;
  return a.shard > 0 && a.shard == b.shard && a.shard_count == b.shard_count &&
         a.commit == b.commit && a.date.substr(0, day) == b.date.substr(0, day);
}

// Parts that share no result. Several sharded runs may lie side by side, as from two runners, and
// then every shard must be there as often as any other.
void check_shards(std::span<const Part* const> generation, Merged& merged) {
  std::map<std::pair<std::string, int>, std::vector<int>> runs;
  for (const Part* part : generation) {
    const RunContext& context = part->context();
    if (context.shard_count == 0) continue;
    std::vector<int>& copies = runs[{kind_of(context), context.shard_count}];
    copies.resize(context.shard_count);
    const std::set<int> missing(context.missing_shards.begin(), context.missing_shards.end());
    for (int shard = 1; shard <= context.shard_count; ++shard) {
      copies[shard - 1] += context.shard == 0 ? !missing.contains(shard) : shard == context.shard;
    }
  }
  for (const auto& [run, copies] : runs) {
    RunContext incomplete{.shard_count = run.second};
    const int expected = std::max(1, std::ranges::max(copies));
    for (int shard = 1; shard <= incomplete.shard_count; ++shard) {
      if (copies[shard - 1] < expected) incomplete.missing_shards.push_back(shard);
    }
    if (incomplete.missing_shards.empty()) continue;
    for (const std::string& gap : gaps(incomplete)) merged.bad_shards.push_back(gap);
    merged.run.context.shard_count = incomplete.shard_count;
    merged.run.context.missing_shards = incomplete.missing_shards;
  }
}

Snapshot snapshot_of(std::span<const Part* const> generation) {
  const RunContext& last = generation.back()->context();
  Snapshot snapshot{.date = last.date, .commit = last.commit};
  for (const Part* part : generation) {
    for (const Result& result : part->file->run.results) {
      snapshot.failures += is_failure(result.status);
      if (result.median_ns > 0 && !result.emulated) {
        snapshot.times[identity(result)] = result.median_ns;
      } else if (result.instructions > 0) {
        snapshot.instructions[identity(result)] = static_cast<double>(result.instructions);
      }
    }
  }
  return snapshot;
}

// The latest file's, with every file's devices.
RunContext merged_context(const std::vector<ResultsFile>& files) {
  RunContext context = files.back().run.context;
  context.shard = context.shard_count = 0;
  context.missing_shards.clear();
  context.devices.clear();
  for (const ResultsFile& file : files) {
    for (const DeviceInfo& device : file.run.context.devices) add_device(context, device);
  }
  return context;
}

void keep_latest(std::span<const Part> parts, const Latest& latest, Merged& merged) {
  std::vector<std::pair<std::string_view, Result*>> kept;
  size_t replaced = 0;
  size_t replaced_failures = 0;
  for (const Part& part : parts) {
    const size_t kept_before = kept.size();
    for (size_t i = 0; i < part.keys.size(); ++i) {
      Result& result = part.file->run.results[i];
      if (latest.at(part.keys[i]) != &part) {
        ++replaced;
        replaced_failures += is_failure(result.status);
        continue;
      }
      const uint64_t seed = part.context().seed;
      if (!result.seed && seed != merged.run.context.seed) result.seed = seed;
      kept.emplace_back(part.keys[i], &result);
    }
    if (kept.size() > kept_before) merged.run.context.interrupted |= part.context().interrupted;
  }
  std::ranges::stable_sort(kept, [](const auto& a, const auto& b) {
    return std::tie(a.first, a.second->seed, a.second->source) <
           std::tie(b.first, b.second->seed, b.second->source);
  });
  merged.run.results.reserve(kept.size());
  for (const auto& [key, result] : kept) merged.run.results.push_back(std::move(*result));
  if (replaced == 0) return;
  merged.notes.push_back(fmt::format("later runs replace {} results, of which {} failed", replaced,
                                     replaced_failures));
}

}  // namespace

Merged merge(std::vector<ResultsFile> files) {
  if (files.empty()) return {};
  std::ranges::stable_sort(files, [](const ResultsFile& a, const ResultsFile& b) {
    return a.run.context.date < b.run.context.date;
  });
  Merged merged;
  merged.run.context = merged_context(files);

  std::vector<Part> parts;
  for (ResultsFile& file : files) parts.push_back(part_of(file));
  Latest latest;
  std::vector<std::vector<const Part*>> generations(1);
  for (const Part& part : parts) {
    std::vector<const Part*>& current = generations.back();
    const auto earlier = std::ranges::find(current, overlapped(part, latest));
    if (earlier == current.end()) {
      current.push_back(&part);
    } else if (is_same_shard((*earlier)->context(), part.context())) {
      merged.bad_shards.push_back(fmt::format("shard {}/{} is repeated, in {} and {}",
                                              part.context().shard, part.context().shard_count,
                                              (*earlier)->file->path, part.file->path));
      *earlier = &part;
    } else {
      generations.push_back({&part});
    }
    for (const std::string& key : part.keys) latest[key] = &part;
  }
  for (const auto& generation : generations) {
    check_shards(generation, merged);
    if (generations.size() > 1) merged.history.push_back(snapshot_of(generation));
  }
  keep_latest(parts, latest, merged);
  return merged;
}

}  // namespace assay
