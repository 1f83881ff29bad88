#include <assay/dataset.h>

#include <algorithm>
#include <stdexcept>

#include "framework/support/text.h"

namespace assay {
namespace {

Row merged(const Row& left, const Row& right) {
  Row row;
  row.cells.reserve(left.cells.size() + right.cells.size());
  row.cells = left.cells;
  for (const auto& cell : right.cells) {
    for (const auto& present : row.cells) {
      if (present.first == cell.first) throw std::logic_error("two axes are named " + cell.first);
    }
    row.cells.push_back(cell);
  }
  return row;
}

// Which rows of each two factors have yet to meet.
class UnmetPairs {
 public:
  explicit UnmetPairs(const std::vector<Dataset>& factors) {
    for (const Dataset& factor : factors) {
      starts_.push_back(levels_);
      levels_ += factor.rows.size();
    }
    met_.resize(levels_ * levels_);
  }

  bool unmet(size_t factor, size_t row, size_t other_factor, size_t other_row) const {
    return !met_[(starts_[factor] + row) * levels_ + starts_[other_factor] + other_row];
  }

  void meet(const std::vector<size_t>& rows) {
    for (size_t a = 0; a < rows.size(); ++a) {
      for (size_t b = 0; b < rows.size(); ++b) {
        met_[(starts_[a] + rows[a]) * levels_ + starts_[b] + rows[b]] = true;
      }
    }
  }

 private:
  std::vector<size_t> starts_;
  size_t levels_ = 0;
  std::vector<bool> met_;
};

constexpr size_t unchosen = SIZE_MAX;

// Gives each factor still open the row that meets the most new partners. `turn` rotates ties.
void complete_greedily(const std::vector<Dataset>& factors, const UnmetPairs& pairs, size_t turn,
                       std::vector<size_t>& rows) {
  for (size_t factor = 0; factor < factors.size(); ++factor) {
    if (rows[factor] != unchosen) continue;
    const size_t size = factors[factor].rows.size();
    size_t best_row = 0;
    int best_gain = -1;
    for (size_t step = 0; step < size; ++step) {
      const size_t row = (turn + step) % size;
      int gain = 0;
      for (size_t other = 0; other < factors.size(); ++other) {
        gain += rows[other] != unchosen && pairs.unmet(factor, row, other, rows[other]);
      }
      if (gain > best_gain) std::tie(best_gain, best_row) = std::pair(gain, row);
    }
    rows[factor] = best_row;
  }
}

}  // namespace

const std::string& Row::operator[](std::string_view axis) const {
  for (const auto& [name, value] : cells) {
    if (name == axis) return value;
  }
  throw std::logic_error("the dataset has no axis " + std::string(axis));
}

int64_t Row::integer(std::string_view axis) const { return parse_integer((*this)[axis]); }

Dataset axis(const std::string& name, const std::vector<std::string>& values) {
  Dataset dataset;
  for (const std::string& value : values) dataset.rows.push_back({{{name, value}}});
  return dataset;
}

Dataset range(const std::string& name, int64_t first, int64_t last, int64_t step) {
  std::vector<int64_t> values;
  for (int64_t value = first; value <= last; value += step) values.push_back(value);
  return axis(name, values);
}

Dataset operator*(const Dataset& left, const Dataset& right) {
  Dataset product;
  product.rows.reserve(left.rows.size() * right.rows.size());
  for (const Row& first : left.rows) {
    for (const Row& second : right.rows) product.rows.push_back(merged(first, second));
  }
  return product;
}

Dataset operator+(Dataset left, const Dataset& right) {
  left.rows.insert(left.rows.end(), right.rows.begin(), right.rows.end());
  return left;
}

Dataset zip(const Dataset& left, const Dataset& right) {
  if (left.rows.size() != right.rows.size()) {
    throw std::logic_error(
        fmt::format("cannot zip {} rows with {}", left.rows.size(), right.rows.size()));
  }
  Dataset zipped;
  for (size_t i = 0; i < left.rows.size(); ++i) {
    zipped.rows.push_back(merged(left.rows[i], right.rows[i]));
  }
  return zipped;
}

Dataset filter(Dataset dataset, const std::function<bool(const Row&)>& keep) {
  std::erase_if(dataset.rows, [&](const Row& row) { return !keep(row); });
  return dataset;
}

Dataset all_pairs(const std::vector<Dataset>& factors) {
  if (factors.size() == 1) return factors[0];
  Dataset covering;
  for (const Dataset& factor : factors) {
    if (factor.rows.empty()) return covering;
  }
  // The largest factors go first, since their pairs set the least number of rows.
  std::vector<Dataset> sorted = factors;
  std::ranges::stable_sort(sorted, [](const Dataset& left, const Dataset& right) {
    return left.rows.size() > right.rows.size();
  });
  UnmetPairs pairs(sorted);
  for (size_t a = 0; a < sorted.size(); ++a) {
    for (size_t b = a + 1; b < sorted.size(); ++b) {
      const size_t width = sorted[b].rows.size();
      for (size_t pair = 0; pair < sorted[a].rows.size() * width; ++pair) {
        if (!pairs.unmet(a, pair / width, b, pair % width)) continue;
        std::vector<size_t> rows(sorted.size(), unchosen);
        rows[a] = pair / width;
        rows[b] = pair % width;
        complete_greedily(sorted, pairs, covering.rows.size(), rows);
        pairs.meet(rows);
        Row& row = covering.rows.emplace_back();
        for (size_t i = 0; i < rows.size(); ++i) {
          row = merged(row, sorted[i].rows[rows[i]]);
        }
      }
    }
  }
  return covering;
}

Dataset derive(Dataset dataset, const std::string& name,
               const std::function<std::string(const Row&)>& value) {
  for (Row& row : dataset.rows) {
    const Row derived{{{name, value(row)}}};
    row = merged(row, derived);
  }
  return dataset;
}

namespace {

void append_filled_in(std::string& line, std::string_view pattern, const Row& row) {
  for (size_t open = pattern.find('{'); open != std::string_view::npos; open = pattern.find('{')) {
    const size_t close = pattern.find('}', open);
    if (close == std::string_view::npos) throw std::logic_error("a { is not closed in a pattern");
    line += pattern.substr(0, open);
    append_filled_in(line, row[pattern.substr(open + 1, close - open - 1)], row);
    pattern.remove_prefix(close + 1);
  }
  line += pattern;
}

}  // namespace

std::vector<std::string> lines(std::string_view pattern, const Dataset& dataset) {
  std::vector<std::string> filled;
  filled.reserve(dataset.rows.size());
  std::string line;
  for (const Row& row : dataset.rows) {
    line.clear();
    append_filled_in(line, pattern, row);
    filled.push_back(line);
  }
  return filled;
}

}  // namespace assay
