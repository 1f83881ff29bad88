#include "datasets/generation/sketch.h"

#include <algorithm>

#include "framework/case/case_line.h"

namespace assay {
namespace {

// Each choice of so many of `others`, added to `tie`, until `holds`.
bool extend(Tie& tie, std::span<const Dimension> others, size_t count,
            const std::function<bool(const Tie&)>& holds) {
  if (count == 0) return holds(tie);
  for (size_t next = 0; next + count <= others.size(); ++next) {
    tie.push_back(others[next]);
    if (extend(tie, others.subspan(next + 1), count - 1, holds)) return true;
    tie.pop_back();
  }
  return false;
}

}  // namespace

int64_t& size_at(Signature& signature, Dimension dimension) {
  return signature.inputs[dimension.input].shape[dimension.axis];
}

void multiply(Signature& signature, const Tie& tie, int64_t factor) {
  for (const Dimension dimension : tie) size_at(signature, dimension) *= factor;
}

bool Sketch::attempt(const std::function<void(Signature&)>& edit) {
  Signature edited = signature_;
  edit(edited);
  constexpr double most_elements = 0x1p40;
  for (const TensorType& input : edited.inputs) {
    double elements = 1;
    for (const int64_t size : input.shape) elements *= std::max(1.0, static_cast<double>(size));
    if (input.rank() > max_rank || elements > most_elements) return false;
  }
  try {
    Signature resolved = edited;
    op_->resolve(resolved);
  } catch (const InputError&) {
    return false;
  }
  signature_ = std::move(edited);
  return true;
}

// Two factors, since one might give a size that fits by chance.
bool Sketch::can_scale(const Tie& tie) const {
  return std::ranges::all_of(std::array{11, 13}, [&](int64_t factor) {
    return Sketch(*this).attempt([&](Signature& signature) { multiply(signature, tie, factor); });
  });
}

// Dimensions of one size are the likeliest to be tied, and may be too many for a search.
Tie Sketch::least_tie_with(Dimension first, const Tie& all) const {
  Signature sizes = signature_;
  Tie others = all;
  std::erase(others, first);
  Tie equal{first};
  for (const Dimension other : others) {
    if (size_at(sizes, other) == size_at(sizes, first)) equal.push_back(other);
  }
  const auto scales = [&](const Tie& tie) { return can_scale(tie); };
  const auto search = [&](std::span<const Dimension> among) {
    constexpr size_t most_others = 3;
    Tie tie{first};
    for (size_t count = 0; count <= most_others; ++count) {
      if (extend(tie, among, count, scales)) return tie;
    }
    return Tie();
  };
  if (Tie tie = search(std::span(equal).subspan(1)); !tie.empty()) return tie;
  return can_scale(equal) ? equal : search(others);
}

std::vector<Tie> Sketch::ties() const {
  Tie all;
  for (size_t input = 0; input < signature_.inputs.size(); ++input) {
    for (size_t axis = 0; axis < signature_.inputs[input].shape.size(); ++axis) {
      all.push_back({input, axis});
    }
  }
  std::vector<Tie> found;
  for (const Dimension dimension : all) {
    const auto has_it = [&](const Tie& tie) { return std::ranges::count(tie, dimension) > 0; };
    if (std::ranges::any_of(found, has_it)) continue;
    if (Tie tie = least_tie_with(dimension, all); !tie.empty()) found.push_back(std::move(tie));
  }
  return found;
}

}  // namespace assay
