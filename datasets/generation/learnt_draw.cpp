#include "datasets/generation/learnt_draw.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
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

bool set_and_grow(Sketch& sketch, const Entry& entry, int64_t value, const Tie& grown) {
  return sketch.attempt([&](Signature& edited) {
    set_entry(edited, entry.param, entry.entry, value);
    multiply(edited, grown, value);
  });
}

// The dimensions that must be multiples of the entry, as channels are of groups. One that must be a
// multiple of its square, as of a block's, is there twice.
Tie multiples_of(const Entry& entry, const Sketch& sketch, const std::vector<Tie>& ties) {
  std::vector<Tie> parts{{}};
  parts.insert(parts.end(), ties.begin(), ties.end());
  for (const Tie& tie : ties) {
    if (tie.size() == 1) continue;
    for (const Dimension dimension : tie) parts.push_back({dimension});
  }
  const auto suits = [&](const Tie& grown) {
    // Two primes, since one might fit by chance.
    return std::ranges::all_of(std::array{11, 13}, [&](int64_t value) {
      Sketch tried = sketch;
      return set_and_grow(tried, entry, value, grown);
    });
  };
  for (size_t one = 0; one < parts.size(); ++one) {
    for (size_t other = one; other < parts.size(); ++other) {
      Tie grown = parts[one];
      grown.insert(grown.end(), parts[other].begin(), parts[other].end());
      if (suits(grown)) return grown;
    }
  }
  return {};
}

// What has been learnt of the cases of one form.
struct Relations {
  std::vector<Tie> ties;
  std::vector<Tie> multiples;  // of each counting entry
};

bool set_with_sizes(Sketch& sketch, const Entry& entry, int64_t value, const Tie& multiples) {
  if (set_and_grow(sketch, entry, value, {})) return true;
  return value > 1 && !multiples.empty() && set_and_grow(sketch, entry, value, multiples);
}

void draw_counts(Draw& draw, Sketch& sketch, const std::vector<Entry>& entries,
                 const Relations& relations) {
  constexpr int64_t any = INT64_MIN;
  for (size_t number = 0; number < entries.size(); ++number) {
    const Entry& entry = entries[number];
    const Param& param = sketch.op().params[entry.param];
    const bool is_as_first = entry.entry > 0 && !draw.one_in(param.name + " differs", 3);
    const std::string name = fmt::format("{} {}", param.name, is_as_first ? 0 : entry.entry);
    const int64_t usual = entries[is_as_first ? number - entry.entry : number].example;
    int64_t value = draw.one_of(name, {usual, usual, usual, 0, 0, 1, 1, 1,  1,   2,   2,
                                       2,     3,     3,     4, 5, 7, 8, -1, any, any, any});
    if (value == any) value = draw.size(name + " size");
    const Tie& multiples = relations.multiples[number];
    if (set_with_sizes(sketch, entry, value, multiples)) continue;
    set_with_sizes(sketch, entry, usual, multiples);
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

// Of each form that has been drawn.
class KnownRelations {
 public:
  const Relations& of(const Sketch& sketch, const std::vector<Entry>& entries) {
    Outline form;
    copy_to(form, sketch);
    const std::lock_guard lock(mutex_);
    const auto [known, is_new] = by_form_.try_emplace({form.inputs, form.params});
    Relations& relations = known->second;
    if (!is_new) return relations;
    relations.ties = sketch.ties();
    for (const Entry& entry : entries) {
      relations.multiples.push_back(multiples_of(entry, sketch, relations.ties));
    }
    return relations;
  }

 private:
  std::mutex mutex_;
  std::map<std::pair<std::vector<Shape>, decltype(Outline::params)>, Relations> by_form_;
};

}  // namespace

std::function<void(Draw&)> learn_draw(const Op& op, const Catalogue& catalogue) {
  const auto known = std::make_shared<KnownRelations>();
  return [example = whole_example(op, catalogue), known](Draw& draw) {
    Sketch sketch = example;
    draw_form(draw, sketch);
    const std::vector<Entry> entries = counting_entries(sketch);
    make_least(sketch, entries);
    const Relations& relations = known->of(sketch, entries);
    draw_sizes(draw, sketch, relations.ties);
    draw_counts(draw, sketch, entries, relations);
    draw_broadcasts(draw, sketch, relations.ties);
    draw_repeats(draw, sketch);
    copy_to(draw.outline, sketch);
  };
}

}  // namespace assay
