#include "datasets/gguf/formats.h"

#include <algorithm>
#include <array>

namespace assay::gguf {
namespace {

constexpr Format known(uint32_t number, DType dtype) {
  const DTypeInfo& info = dtype_table::rows[static_cast<size_t>(dtype)];
  return {number, info.name, info.block_elements, info.block_bytes, dtype};
}

constexpr std::array formats = {
    known(0, DType::f32),           known(1, DType::f16),           known(2, DType::q4_0),
    known(3, DType::q4_1),          known(6, DType::q5_0),          known(7, DType::q5_1),
    known(8, DType::q8_0),          Format{9, "q8_1", 32, 36},      known(10, DType::q2_k),
    known(11, DType::q3_k),         known(12, DType::q4_k),         known(13, DType::q5_k),
    known(14, DType::q6_k),         Format{15, "q8_k", 256, 292},   Format{16, "iq2_xxs", 256, 66},
    Format{17, "iq2_xs", 256, 74},  Format{18, "iq3_xxs", 256, 98}, Format{19, "iq1_s", 256, 50},
    known(20, DType::iq4_nl),       Format{21, "iq3_s", 256, 110},  Format{22, "iq2_s", 256, 82},
    Format{23, "iq4_xs", 256, 136}, Format{24, "i8", 1, 1},         Format{25, "i16", 1, 2},
    Format{26, "i32", 1, 4},        Format{27, "i64", 1, 8},        Format{28, "f64", 1, 8},
    Format{29, "iq1_m", 256, 56},   known(30, DType::bf16),         Format{34, "tq1_0", 256, 54},
    Format{35, "tq2_0", 256, 66},   known(39, DType::mxfp4),        known(40, DType::nvfp4),
    Format{41, "q1_0", 128, 18},    Format{42, "q2_0", 64, 18},     known(43, DType::f8e4m3),
};

}  // namespace

const Format* find_format(uint32_t number) {
  const auto* const found = std::ranges::find(formats, number, &Format::number);
  return found == formats.end() ? nullptr : found;
}

const Format& format_of(DType dtype) { return *std::ranges::find(formats, dtype, &Format::dtype); }

}  // namespace assay::gguf
