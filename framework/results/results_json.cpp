// The results file. Only one result at a time is ever held as a JSON tree.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "framework/results/evidence.h"
#include "framework/results/migration.h"
#include "framework/results/result_fields.h"
#include "framework/results/results.h"
#include "framework/support/files.h"
#include "framework/support/text.h"
#include "framework/support/utf8.h"

namespace assay {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;

template <typename T>
concept Record =
    std::same_as<T, Result> || std::same_as<T, RunContext> || std::same_as<T, DeviceInfo> ||
    std::same_as<T, Ceiling> || std::same_as<T, Missing> || std::same_as<T, MissingCase> ||
    std::same_as<T, Accuracy> || std::same_as<T, WorstErrors> || std::same_as<T, WorstError> ||
    std::same_as<T, SpecialValue> || std::same_as<T, ErrorCurve>;
template <typename T>
concept Optional = requires(T value) { value.has_value(); };
template <typename T>
concept List = std::same_as<T, std::vector<typename T::value_type>>;
using NamedTuning = decltype(Result::tuning);
using SharedAccuracy = decltype(Result::accuracy);

template <typename T>
bool applies(const T& value) {
  if constexpr (std::floating_point<T>) {
    return std::isfinite(value) && value != 0;
  } else if constexpr (Record<T> || std::same_as<T, Real> || std::same_as<T, Status>) {
    return true;
  } else if constexpr (List<T>) {
    return !value.empty();
  } else if constexpr (Optional<T>) {
    return value.has_value();
  } else {
    return value != T{};
  }
}
bool applies(const std::vector<DeviceInfo>& /*devices*/) { return true; }

double capped(double error_ratio) {
  return error_ratio < max_error_ratio ? error_ratio : max_error_ratio;  // NaN too
}

template <typename T>
Json encode(const T& value) {
  if constexpr (Record<T>) {
    Json object = Json::object();
    // An ordered object copies its members when it grows.
    constexpr size_t usual_fields = std::same_as<T, MissingCase> ? 3 : 16;
    object.get_ref<Json::object_t&>().reserve(usual_fields);
    for_each_field(value, [&](const char* name, const auto& field) {
      if (applies(field)) object[name] = encode(field);
    });
    return object;
  } else if constexpr (List<T>) {
    Json array = Json::array();
    for (const auto& element : value) array.push_back(encode(element));
    return array;
  } else if constexpr (std::same_as<T, std::optional<double>>) {
    return capped(*value);
  } else if constexpr (Optional<T> || std::same_as<T, SharedAccuracy>) {
    return encode(*value);
  } else if constexpr (std::same_as<T, Real>) {
    if (std::isfinite(value.value)) return value.value;
    return std::isnan(value.value) ? "nan" : fmt::format("{}", value.value);
  } else if constexpr (std::same_as<T, Status>) {
    return name_of(value);
  } else {
    return value;
  }
}

std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void expect(bool fits, std::string_view wanted, const Json& json) {
  if (fits) return;
  refuse("expected {}, not {}", wanted,
         json.is_structured() ? fmt::format("an {}", json.type_name()) : dump(json).substr(0, 40));
}

template <std::integral T>
T decode_integer(const Json& json) {
  if (json.is_number_unsigned() && std::in_range<T>(json.get<uint64_t>())) return json.get<T>();
  // Tools that rewrite JSON may spell a whole number as 1e6 or 4.0.
  const double real = json.is_number() ? json.get<double>() : NAN;
  const double limit = std::ldexp(1.0, std::numeric_limits<T>::digits);
  expect(real == std::floor(real) && real < limit && real >= (std::is_signed_v<T> ? -limit : 0),
         "a whole number in range", json);
  return json.get<T>();
}

Status decode_status(const Json& json) {
  expect(json.is_string(), "a string", json);
  const auto& word = json.get_ref<const std::string&>();
  std::vector<std::string> names;
  for (const Status status :
       {Status::pass, Status::fail, Status::crash, Status::timeout, Status::unsupported}) {
    if (word == name_of(status)) return status;
    names.emplace_back(name_of(status));
  }
  refuse_unknown("status", word, names);
}

// JSON has no number for what is not finite.
Real decode_real(const Json& json) {
  if (json == "nan") return {NAN};
  if (json == "inf") return {HUGE_VAL};
  if (json == "-inf") return {-HUGE_VAL};
  expect(json.is_number(), "a number", json);
  return {json.get<double>()};
}

template <typename T>
void decode(const Json& json, T& value) {
  if constexpr (Record<T>) {
    expect(json.is_object(), "an object", json);
    for_each_field(value, [&](std::string_view name, auto& field) {
      const auto found = json.find(name);
      if (found == json.end() || found->is_null()) return;
      try {
        decode(*found, field);
      } catch (const InputError& error) {
        refuse("\"{}\": {}", name, error.what());
      }
    });
  } else if constexpr (List<T>) {
    expect(json.is_array(), "an array", json);
    value.reserve(json.size());
    for (const Json& element : json) decode(element, value.emplace_back());
  } else if constexpr (Optional<T>) {
    decode(json, value.emplace());
  } else if constexpr (std::same_as<T, SharedAccuracy>) {
    Accuracy accuracy;
    decode(json, accuracy);
    value = std::make_shared<const Accuracy>(std::move(accuracy));
  } else if constexpr (std::same_as<T, Real>) {
    value = decode_real(json);
  } else if constexpr (std::same_as<T, NamedTuning>) {
    expect(json.is_object(), "an object", json);
    for (auto at = json.begin(); at != json.end(); ++at) decode(*at, value[at.key()]);
  } else if constexpr (std::same_as<T, Status>) {
    value = decode_status(json);
  } else if constexpr (std::same_as<T, bool>) {
    expect(json.is_boolean(), "true or false", json);
    value = json.get<bool>();
  } else if constexpr (std::integral<T>) {
    value = decode_integer<T>(json);
  } else if constexpr (std::floating_point<T>) {
    expect(json.is_number() && json.get<double>() >= 0, "a number from 0 up", json);
    value = json.get<double>();
  } else {
    expect(json.is_string(), "a string", json);
    value = json.get_ref<const std::string&>();
  }
}

Result decode_result(const Json& json) {
  Result result;
  decode(json, result);
  if (result.case_line.empty()) refuse("it has no \"case\"");
  if (!json.contains("status") || json["status"].is_null()) refuse("it has no \"status\"");
  if (result.op.empty() && !is_caseless(result)) {
    result.op = result.case_line.substr(0, result.case_line.find(' '));
  }
  if (result.error_ratio) result.error_ratio = capped(*result.error_ratio);
  return result;
}

RunContext decode_context(Json json) {
  // A device may be given by its name alone.
  if (json.contains("devices") && json["devices"].is_array()) {
    for (Json& device : json["devices"]) {
      if (device.is_string()) device = Json::object({{"name", device}});
    }
  }
  RunContext context;
  decode(json, context);
  if (context.shard < 0 || context.shard > context.shard_count ||
      context.shard_count > max_shard_count) {
    refuse("there is no shard {} of {}", context.shard, context.shard_count);
  }
  return context;
}

void check_format(const Json& file) {
  if (!file.contains("format") || !file["format"].is_number() || file["format"] < 1) {
    refuse("not a results file of assay: it has no \"format\" number");
  }
  if (file["format"] > format_version) {
    refuse("format {} is newer than this assay, which reads format {}", dump(file["format"]),
           format_version);
  }
  if (!file.contains("results") || !file["results"].is_array()) {
    refuse("not a results file of assay: it has no \"results\" array");
  }
}

Results parse_results(const std::string& text) {
  using Event = Json::parse_event_t;
  Results run;
  bool in_results = false;
  std::string first_fault;  // kept for later, since a newer format is the better explanation
  Json file = Json::parse(text, [&](int depth, Event event, Json& parsed) {
    if (depth > 64) refuse("not a results file of assay: it is nested too deeply");
    if (depth == 1 && event == Event::key) in_results = parsed == "results";
    const bool complete =
        event == Event::object_end || event == Event::array_end || event == Event::value;
    if (!in_results || depth != 2 || !complete) return true;
    try {
      if (first_fault.empty()) run.results.push_back(decode_result(parsed));
    } catch (const InputError& error) {
      first_fault = fmt::format("result {}: {}", run.results.size() + 1, error.what());
    }
    return false;
  });
  check_format(file);
  if (!first_fault.empty()) throw InputError(first_fault);
  if (!file["context"].is_null()) run.context = decode_context(file["context"]);
  migrate(run);
  // A run that was killed still lists all that it set out to do.
  RunContext& context = run.context;
  if (!context.missing.empty()) ResultIndex(run).drop_answered(context.missing, context.seed);
  return run;
}

}  // namespace

Results read_results(const std::string& path) {
  const std::string text = valid_utf8(read_file(path));
  try {
    return parse_results(text);
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    refuse("{}: truncated, or not a results file: {}", path,
           cause.substr(cause.find("] ") + 2, 200));
  } catch (const InputError& error) {
    refuse("{}: {}", path, error.what());
  }
}

std::string results_json_head(const RunContext& context) {
  Json encoded = encode(context);
  encoded["seed"] = context.seed;  // 0 is a seed too
  return fmt::format("{{\"format\": {},\n \"context\": {},\n \"results\": [", format_version,
                     dump(encoded));
}

std::string result_json(const Result& result) { return "\n  " + dump(encode(result)); }

std::string results_json(const Results& results) {
  std::string text = results_json_head(results.context);
  std::string_view separator;
  for (const Result& result : results.results) {
    text.append(std::exchange(separator, ",")).append(result_json(result));
  }
  return text.append(results_json_tail);
}

}  // namespace assay
