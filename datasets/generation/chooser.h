// Answers the choices of Op::draw, and remembers them.
#pragma once

#include <assay/draw.h>
#include <assay/fill.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace assay {

// By name. They are all that a generated case depends on.
using Choices = std::map<std::string, int64_t>;

// The values that a kernel accepts. Each function gives the value or one near it, or else nothing.
class Domain {
 public:
  virtual ~Domain() = default;
  virtual std::optional<int64_t> admit_size(const std::string& name, int64_t size) = 0;
  virtual bool admits(const std::string& name, int64_t value) = 0;
  // A value that is known to be accepted, if there is one.
  virtual std::optional<int64_t> example(const std::string& name) const = 0;
};

// What the choices of one case have in common. A fast path takes many usual values at once, which
// independent draws would seldom meet.
struct Style {
  static constexpr int any_grain = 0;  // each size has its own

  int64_t grain = 1;      // most sizes are multiples of it
  int usual_percent = 0;  // how often a choice just takes its most usual value
};

struct SizeChoice {
  std::string name;
  Extent extent;
  int64_t most;
};

class Chooser : public Draw {
 public:
  // A choice that `choices` has keeps its value. `domain` may be null.
  Chooser(Choices choices, Style style, Random& random, Domain* domain)
      : choices_(std::move(choices)), style_(style), random_(random), domain_(domain) {}

  using Draw::size;
  int64_t size(const std::string& name, Extent extent, int64_t most) override;
  int64_t one_of(const std::string& name, const std::vector<int64_t>& values) override;

  // Before each call of Op::draw.
  void start_again();
  // Those that it has asked for since.
  const std::vector<SizeChoice>& sizes() const { return sizes_; }
  // Takes the first of a few proposals that the domain admits. Each is given its number.
  void resize(const SizeChoice& size, const std::function<int64_t(int)>& propose);
  int64_t ordinary(Extent extent);

  Choices& choices() { return choices_; }
  Random& random() { return random_; }

 private:
  Choices choices_;
  Style style_;
  Random& random_;
  Domain* domain_;
  std::vector<SizeChoice> sizes_;
};

}  // namespace assay
