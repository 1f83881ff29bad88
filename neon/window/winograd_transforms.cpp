#include "neon/window/winograd_transforms.h"

#include <algorithm>

#include "neon/gemm/vectors.h"

namespace assay::neon {
namespace {

using Vector = float32x4_t;

// The interpolation points are 0, a, -a, b, -b and infinity. These have exact powers in f32, and
// magnify the worst rounding error a fifth as much as the usual 1 and 2.
constexpr float a = 0.625F, a2 = a * a;
constexpr float b = 1.625F, b2 = b * b;

void filter_line(const Vector (&g)[3], Vector (&u)[6]) {
  const auto both_signs = [&](float point, float other_squared, Vector& plus, Vector& minus) {
    const float divisor = 2 * point * point * (point * point - other_squared);
    const Vector even = vfmaq_n_f32(g[0], g[2], point * point);
    plus = vfmaq_n_f32(even, g[1], point) / divisor;
    minus = vfmsq_n_f32(even, g[1], point) / divisor;
  };
  u[0] = g[0] / (a2 * b2);
  both_signs(a, b2, u[1], u[2]);
  both_signs(b, a2, u[3], u[4]);
  u[5] = g[2];
}

void input_line(const Vector (&d)[6], Vector (&v)[6]) {
  const auto both_signs = [&](float point, float other_squared, Vector& plus, Vector& minus) {
    const Vector even = vfmsq_n_f32(d[4], d[2], other_squared);
    const Vector odd = vfmsq_n_f32(d[3], d[1], other_squared) * point;
    plus = even + odd;
    minus = even - odd;
  };
  both_signs(a, b2, v[1], v[2]);
  both_signs(b, a2, v[3], v[4]);
  v[0] = vfmaq_n_f32(vfmsq_n_f32(d[4], d[2], a2 + b2), d[0], a2 * b2);
  v[5] = vfmaq_n_f32(vfmsq_n_f32(d[5], d[3], a2 + b2), d[1], a2 * b2);
}

void output_line(const Vector (&m)[6], Vector (&y)[4]) {
  const Vector even_a = m[1] + m[2], odd_a = m[1] - m[2];
  const Vector even_b = m[3] + m[4], odd_b = m[3] - m[4];
  y[0] = m[0] + even_a + even_b;
  y[1] = vfmaq_n_f32(odd_a * a, odd_b, b);
  y[2] = vfmaq_n_f32(even_a * a2, even_b, b2);
  y[3] = vfmaq_n_f32(vfmaq_n_f32(m[5], odd_a, a2 * a), odd_b, b2 * b);
}

// Applies Line along both axes, from load(index) to store(index, vector), each called with
// rising indices. That transposes the square, which the output's transform undoes.
template <auto Line, int From, int To, typename Load, typename Store>
void transform(Load load, Store store) {
  Vector across[From][To];
  unroll<From>([&](int row) {
    Vector values[From];
    unroll<From>([&](int column) { values[column] = load(row * From + column); });
    Line(values, across[row]);
  });
  unroll<To>([&](int column) {
    Vector values[From], results[To];
    unroll<From>([&](int row) { values[row] = across[row][column]; });
    Line(values, results);
    unroll<To>([&](int row) { store(column * To + row, results[row]); });
  });
}

}  // namespace

[[gnu::flatten]] void transform_filter(Source taps, Target points, int64_t bytes) {
  for (int64_t next = 0; next < bytes; next += 16) {
    const int64_t byte = std::min(next, bytes - 16);
    Source from = taps.at(0, byte);
    Target to = points.at(0, byte);
    transform<filter_line, 3, 6>([&](int) { return load_vector<Vector>(take_row(from)); },
                                 [&](int, Vector point) { store_vector(take_row(to), point); });
  }
}

[[gnu::flatten]] void transform_input(const std::byte* const* pixels, Target points,
                                      int64_t bytes) {
  for (int64_t next = 0; next < bytes; next += 16) {
    const int64_t byte = std::min(next, bytes - 16);
    Target to = points.at(0, byte);
    transform<input_line, 6, 6>(
        [&](int pixel) { return load_vector<Vector>(pixels[pixel] + byte); },
        [&](int, Vector point) { store_vector(take_row(to), point); });
  }
}

[[gnu::flatten]] void transform_output(Source points, const std::byte* bias, Finish finish,
                                       std::byte* const* pixels, int64_t offset, int64_t bytes) {
  for (int64_t next = 0; next < bytes; next += 16) {
    const int64_t byte = std::min(next, bytes - 16);
    Source from = points.at(0, byte);
    const auto added = load_vector<Vector>(bias + byte);
    transform<output_line, 6, 4>([&](int) { return load_vector<Vector>(take_row(from)); },
                                 [&](int pixel, Vector sum) {
                                   store_vector(pixels[pixel] + offset + byte,
                                                clamped(sum + added, finish));
                                 });
  }
}

}  // namespace assay::neon
