#include "validation/shrink.h"

#include <algorithm>
#include <set>

#include "datasets/fills.h"
#include "framework/support/text.h"
#include "validation/editable_case.h"

namespace assay {
namespace {

// Rising. A fault at n % 16 == 9 defeats halving, so small sizes are scanned, and larger ones
// keep their residues.
std::vector<int64_t> smaller_sizes(int64_t size) {
  constexpr int64_t scanned = 72;
  std::set<int64_t> sizes;
  for (int64_t small = 1; small <= scanned; ++small) sizes.insert(small);
  for (int64_t block = 128; block < size; block *= 2) {
    sizes.insert({block, block + 1, block + size % 64, size % block});
  }
  for (int64_t cut = size / 2; cut > 0; cut /= 2) sizes.insert(size - cut);
  return {sizes.upper_bound(0), sizes.lower_bound(std::max<int64_t>(size, 1))};
}

class Shrinker {
 public:
  Shrinker(const Case& failing, const Catalogue& catalogue,
           const std::function<bool(const Case&)>& fails, const std::function<bool()>& in_time)
      : best_{failing, ""}, catalogue_(catalogue), fails_(fails), in_time_(in_time) {}

  // Shapes cannot change under spelt-out values, so a pattern must show the fault too.
  bool replace_values() {
    const Case original = best_.smallest;
    if (!has_given_values(original)) return true;
    return std::ranges::any_of(original.op->fills, [&](Fill fill) {
      return attempt([&](EditableCase& editable) { editable.edited.fill = fill; });
    });
  }

  Shrunk run() {
    for (int before = -1; before != accepted_ && in_time_();) {
      before = accepted_;
      remove_axes();
      shrink_sizes();
      shrink_dimensions();
      simplify_params();
      attempt([](EditableCase& editable) { editable.edited.signature.inputs.pop_back(); });
    }
    return best_;
  }

 private:
  const Signature& signature() const { return best_.smallest.signature; }

  template <typename Edit>
  bool attempt(Edit edit) {
    if (!in_time_()) return false;
    EditableCase editable(best_.smallest);
    edit(editable);
    const std::optional<Case> candidate = editable.finish(catalogue_);
    if (!candidate || tensor_bytes(candidate->signature) > tensor_bytes(signature())) return false;
    const std::string line = canonical_line(*candidate);
    if (line == canonical_line(best_.smallest) || left_behind_.contains(line)) return false;
    last_passed_ = !fails_(*candidate);
    if (last_passed_) return false;
    left_behind_.insert(canonical_line(best_.smallest));
    best_.smallest = *candidate;
    ++accepted_;
    return true;
  }

  void remove_axes() {
    for (int axis = EditableCase(best_.smallest).rank() - 1; axis >= 0; --axis) {
      attempt([&](EditableCase& editable) { editable.remove_axis(axis); });
    }
  }

  // Largest first. The remark is about the largest size that one less is known to pass.
  void shrink_sizes() {
    std::set<int64_t, std::greater<>> sizes;
    for (const TensorType& input : signature().inputs) {
      sizes.insert(input.shape.begin(), input.shape.end());
    }
    best_.remark.clear();
    for (const int64_t size : sizes) {
      for (const int64_t smaller : smaller_sizes(size)) {
        last_passed_ = false;
        if (attempt([&](EditableCase& editable) { editable.replace_size(size, smaller); })) break;
        if (last_passed_ && smaller == size - 1 && best_.remark.empty()) {
          best_.remark = sizes.size() == 1 ? fmt::format("passes at {}", smaller)
                                           : fmt::format("passes with {} for {}", smaller, size);
        }
      }
    }
  }

  // One dimension alone, or with its counterpart in the other inputs, where two are equal by
  // chance.
  void shrink_dimensions() {
    for (size_t input = 0; input < signature().inputs.size(); ++input) {
      for (int axis = 0; axis < signature().inputs[input].rank(); ++axis) {
        const int64_t size = signature().inputs[input].shape[axis];
        const int from_end = signature().inputs[input].rank() - axis;
        for (const int64_t smaller : smaller_sizes(size)) {
          const auto together = [&](EditableCase& editable) {
            for (TensorType& other : editable.edited.signature.inputs) {
              if (other.rank() >= from_end && other.shape.end()[-from_end] == size) {
                other.shape.end()[-from_end] = smaller;
              }
            }
          };
          const auto alone = [&](EditableCase& editable) {
            editable.edited.signature.inputs[input].shape[axis] = smaller;
          };
          if (attempt(together) || attempt(alone)) break;
        }
      }
    }
  }

  void simplify_params() {
    const std::vector<Param>& schema = best_.smallest.op->params;
    for (size_t i = 0; i < schema.size(); ++i) {
      if (attempt([&](EditableCase& editable) { editable.defaulted[i] = true; })) continue;
      if (schema[i].kind != Param::Kind::integer) continue;
      const std::vector<int64_t> integers = signature().params.values[i].integers;
      for (size_t entry = 0; entry < integers.size(); ++entry) {
        for (const int64_t smaller : {int64_t{0}, int64_t{1}, integers[entry] / 2}) {
          const auto edit = [&](EditableCase& editable) {
            std::vector<int64_t> edited = editable.edited.signature.params.values[i].integers;
            if (entry < edited.size()) edited[entry] = smaller;
            editable.edited.signature.params.set_integers(schema[i].name, std::move(edited));
          };
          if (integers[entry] > smaller && attempt(edit)) break;
        }
      }
    }
  }

  Shrunk best_;
  const Catalogue& catalogue_;
  const std::function<bool(const Case&)>& fails_;
  const std::function<bool()>& in_time_;
  std::set<std::string> left_behind_;  // so that two edits cannot undo each other for ever
  int accepted_ = 0;
  bool last_passed_ = false;
};

}  // namespace

std::optional<Shrunk> shrink(const Case& failing, const Catalogue& catalogue,
                             const std::function<bool(const Case&)>& fails,
                             const std::function<bool()>& in_time) {
  Shrinker shrinker(failing, catalogue, fails, in_time);
  if (!shrinker.replace_values()) return std::nullopt;
  return shrinker.run();
}

}  // namespace assay
