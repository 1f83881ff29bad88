#include "datasets/generation/learnt_draw.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <numeric>

#include "datasets/generation/learnt_forms.h"
#include "framework/case/case_line.h"

namespace assay {
namespace {

void set_entry(Signature& signature, size_t param, size_t entry, int64_t value) {
  std::vector<int64_t> integers = signature.params.values[param].integers;
  integers[entry] = value;
  signature.params.set_integers(signature.params.values[param].name, std::move(integers));
}

// The entries of the parameters that count something, as a window or a number of groups does.
struct Entry {
  size_t param;
  size_t entry;
  int64_t example;
};

std::vector<Entry> counting_entries(const Sketch& sketch) {
  std::vector<Entry> entries;
  for (size_t param = 0; param < sketch.op().params.size(); ++param) {
    const Param& schema = sketch.op().params[param];
    if (schema.kind != Param::Kind::integer || names_axes(schema)) continue;
    const std::vector<int64_t>& integers = sketch.signature().params.values[param].integers;
    for (size_t entry = 0; entry < integers.size(); ++entry) {
      entries.push_back({param, entry, integers[entry]});
    }
  }
  return entries;
}

// So that they stand in the way of no size.
void make_least(Sketch& sketch, const std::vector<Entry>& entries) {
  for (const Entry& entry : entries) {
    for (int64_t value = 1; value < std::min<int64_t>(entry.example, 5); ++value) {
      const auto edit = [&](Signature& edited) {
        set_entry(edited, entry.param, entry.entry, value);
      };
      if (sketch.attempt(edit)) break;
    }
  }
}

// Sets the greatest common divisor of the tie's dimensions to `size`, or to a little more.
bool resize(Sketch& sketch, const Tie& tie, int64_t size) {
  constexpr int64_t most_added = 16;
  for (int64_t tried = size; tried < size + most_added; ++tried) {
    const auto edit = [&](Signature& edited) {
      int64_t divisor = 0;
      for (const Dimension dimension : tie) divisor = std::gcd(divisor, size_at(edited, dimension));
      for (const Dimension dimension : tie) {
        int64_t& edited_size = size_at(edited, dimension);
        edited_size = divisor == 0 ? tried : edited_size / divisor * tried;
      }
    };
    if (sketch.attempt(edit)) return true;
  }
  return false;
}

// A dimension that may not pass another, as a window's, is tied to it at first. So the equal ones
// are tried alone before the whole tie.
bool resize_equal_or_all(Sketch& sketch, const Tie& tie, int64_t size) {
  Signature sizes = sketch.signature();
  Tie equal = tie;
  std::erase_if(equal,
                [&](Dimension other) { return size_at(sizes, other) != size_at(sizes, tie[0]); });
  const auto set_equal = [&](Signature& edited) {
    for (const Dimension dimension : equal) size_at(edited, dimension) = size;
  };
  return sketch.attempt(set_equal) || resize(sketch, tie, size);
}

void draw_sizes(Draw& draw, Sketch& sketch, const std::vector<Tie>& ties) {
  std::vector<std::pair<const Tie*, int64_t>> refused;
  for (const Tie& tie : ties) {
    const size_t rank = sketch.signature().inputs[tie[0].input].shape.size();
    const size_t later_axes = rank - 1 - tie[0].axis;
    Extent extent = Extent::any;
    if (rank > 2 && later_axes > 0) extent = Extent::side;
    if (rank > 2 && tie[0].axis == 0 && tie[0].input == 0) extent = Extent::batch;
    const std::string name = fmt::format("axis -{} of {}", later_axes + 1, tie[0].input);
    const int64_t size = draw.size(name, extent);
    if (!resize_equal_or_all(sketch, tie, size)) refused.emplace_back(&tie, size);
  }
  // The later sizes may have made room.
  for (const auto& [tie, size] : refused) resize_equal_or_all(sketch, *tie, size);
}

// Alone, or with one tie or two grown by it or its square, as channels are by groups or a block.
bool set_with_sizes(Sketch& sketch, const Entry& entry, int64_t value,
                    const std::vector<Tie>& ties) {
  const auto attempt = [&](const Tie& one, const Tie& other) {
    return sketch.attempt([&](Signature& edited) {
      set_entry(edited, entry.param, entry.entry, value);
      multiply(edited, one, value);
      multiply(edited, other, value);
    });
  };
  if (attempt({}, {})) return true;
  if (value < 2) return false;
  if (std::ranges::any_of(ties, [&](const Tie& tie) { return attempt(tie, {}); })) return true;
  for (size_t one = 0; one < ties.size(); ++one) {
    for (size_t other = one; other < ties.size(); ++other) {
      if (attempt(ties[one], ties[other])) return true;
    }
  }
  return false;
}

void draw_counts(Draw& draw, Sketch& sketch, const std::vector<Entry>& entries,
                 const std::vector<Tie>& ties) {
  constexpr int64_t any = INT64_MIN;
  for (const Entry& entry : entries) {
    const Param& param = sketch.op().params[entry.param];
    const bool is_as_first = entry.entry > 0 && !draw.one_in(param.name + " differs", 3);
    const std::string name = fmt::format("{} {}", param.name, is_as_first ? 0 : entry.entry);
    const int64_t usual =
        entries[&entry - entries.data() - (is_as_first ? entry.entry : 0)].example;
    int64_t value = draw.one_of(name, {usual, usual, usual, 0, 0, 1, 1, 1,  1,   2,   2,
                                       2,     3,     3,     4, 5, 7, 8, -1, any, any, any});
    if (value == any) value = draw.size(name + " size");
    if (!set_with_sizes(sketch, entry, value, ties)) set_with_sizes(sketch, entry, usual, ties);
  }
}

// Where the op broadcasts: a tied dimension of 1.
void draw_broadcasts(Draw& draw, Sketch& sketch, const std::vector<Tie>& ties) {
  if (sketch.signature().inputs.size() < 2 || !draw.one_in("broadcasts", 3)) return;
  for (const Tie& tie : ties) {
    if (tie.size() < 2) continue;
    for (const Dimension dimension : tie) {
      const std::string name = fmt::format("spreads {} of {}", dimension.axis, dimension.input);
      if (!draw.one_in(name, 3)) continue;
      sketch.attempt([&](Signature& edited) { size_at(edited, dimension) = 1; });
    }
  }
}

void draw_repeats(Draw& draw, Sketch& sketch) {
  if (!sketch.op().inputs.back().repeats) return;
  const int64_t copies = draw.one_of("more inputs", {0, 0, 0, 1, 1, 2, 3, 7, 15, 16, 31});
  sketch.attempt([&](Signature& edited) {
    edited.inputs.insert(edited.inputs.end(), copies, TensorType(edited.inputs.back()));
  });
}

void copy_to(Outline& outline, const Sketch& sketch) {
  for (const TensorType& input : sketch.signature().inputs) outline.inputs.push_back(input.shape);
  for (size_t i = 0; i < sketch.op().params.size(); ++i) {
    const Param& param = sketch.op().params[i];
    if (param.kind == Param::Kind::real) continue;
    outline.params[param.name] = param_text(param, sketch.signature().params.values[i]);
  }
}

// The ties of each form that has been drawn.
class KnownTies {
 public:
  const std::vector<Tie>& of(const Sketch& sketch) {
    Outline form;
    copy_to(form, sketch);
    const std::lock_guard lock(mutex_);
    const auto [known, is_new] = ties_.try_emplace({form.inputs, form.params});
    if (is_new) known->second = sketch.ties();
    return known->second;
  }

 private:
  std::mutex mutex_;
  std::map<std::pair<std::vector<Shape>, decltype(Outline::params)>, std::vector<Tie>> ties_;
};

}  // namespace

std::function<void(Draw&)> learn_draw(const Op& op, const Catalogue& catalogue) {
  return
      [example = whole_example(op, catalogue), known = std::make_shared<KnownTies>()](Draw& draw) {
        Sketch sketch = example;
        draw_form(draw, sketch);
        const std::vector<Entry> entries = counting_entries(sketch);
        make_least(sketch, entries);
        const std::vector<Tie>& ties = known->of(sketch);
        draw_sizes(draw, sketch, ties);
        draw_counts(draw, sketch, entries, ties);
        draw_broadcasts(draw, sketch, ties);
        draw_repeats(draw, sketch);
        copy_to(draw.outline, sketch);
      };
}

}  // namespace assay
