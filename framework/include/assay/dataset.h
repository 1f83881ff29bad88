// Tables of named values, and the ways to combine them.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace [[gnu::visibility("default")]] assay {

struct Row {
  std::vector<std::pair<std::string, std::string>> cells;

  const std::string& operator[](std::string_view axis) const;
  int64_t integer(std::string_view axis) const;
};

struct Dataset {
  std::vector<Row> rows;
};

Dataset axis(const std::string& name, const std::vector<std::string>& values);
template <std::integral Integer>
Dataset axis(const std::string& name, const std::vector<Integer>& values) {
  std::vector<std::string> texts;
  for (const Integer value : values) texts.push_back(std::to_string(value));
  return axis(name, texts);
}
inline Dataset axis(const std::string& name, std::initializer_list<int64_t> values) {
  return axis(name, std::vector(values));
}
// From `first` to `last`, both included.
Dataset range(const std::string& name, int64_t first, int64_t last, int64_t step = 1);

// Every row of one with every row of the other.
Dataset operator*(const Dataset& left, const Dataset& right);
// The rows of one, then those of the other.
Dataset operator+(Dataset left, const Dataset& right);
// Row by row. Unequal lengths are an error.
Dataset zip(const Dataset& left, const Dataset& right);
Dataset filter(Dataset dataset, const std::function<bool(const Row&)>& keep);
// Far fewer rows than the product, in which each two rows of any two factors still meet.
Dataset all_pairs(const std::vector<Dataset>& factors);
// Adds an axis that is computed from the others.
Dataset derive(Dataset dataset, const std::string& name,
               const std::function<std::string(const Row&)>& value);

// The pattern once for each row, with every "{axis}" replaced.
std::vector<std::string> lines(std::string_view pattern, const Dataset& dataset);

}  // namespace assay
