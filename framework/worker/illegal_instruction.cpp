#include "framework/worker/illegal_instruction.h"

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>

#include "framework/worker/arm_features.h"

namespace assay::worker {

#if defined(__aarch64__)
namespace {

using namespace arm;

struct Encoding {
  uint32_t mask;
  uint32_t value;
  const ArmExtension& extension;

  bool holds(uint32_t instruction) const { return (instruction & mask) == value; }
};

constexpr Encoding sme_space = {0x9e000000, 0x80000000, sme};
constexpr Encoding sve_space = {0x1e000000, 0x04000000, sve};

// Groups of the A64 encoding. The first that holds an instruction, and that the core lacks, is
// taken for its extension. So a narrow group stands before a wide one, and an extension before its
// successor in the same space.
constexpr Encoding encodings[] = {
    {0xff000000, 0xc1000000, sme2},  // arithmetic on groups of vectors
    {0xfe800000, 0xa0000000, sme2},  // their loads and stores
    {0xff20c010, 0x25204010, sme2},  // predicates as counters, and pairs of predicates
    sme_space,
    {sme_space.mask, sme_space.value, sme2},
    {0xfffff0ff, 0xd503407f, sme},  // smstart, smstop
    {0xffdfffe0, 0xd51b4240, sme},  // the register SVCR
    {0xffdfffe0, 0xd51bd0a0, sme},  // the register TPIDR2_EL0
    {0xff20f800, 0x04205800, sme},  // rdsvl, addsvl, addspl
    {0xff20fc00, 0x45009800, i8mm},
    {0xffe0f400, 0x6460e400, bf16},
    {0xff000000, 0x45000000, sve2},
    sve_space,
    {sve_space.mask, sve_space.value, sve2},
    {0x9fe0fc00, 0x0e809400, dotprod},
    {0x9fc0f400, 0x0f80e000, dotprod},  // by element
    {0xdfe0f400, 0x4e80a400, i8mm},     // smmla, ummla, usmmla
    {0xbfe0fc00, 0x0e809c00, i8mm},     // usdot
    {0xbf40f400, 0x0f00f000, i8mm},     // by element
    {0xbf60fc00, 0x2e40fc00, bf16},     // bfdot, bfmlal
    {0xbf40f400, 0x0f40f000, bf16},     // by element
    {0xffe0fc00, 0x6e40ec00, bf16},     // bfmmla
    {0xbffffc00, 0x0ea16800, bf16},     // bfcvtn
    {0xfffffc00, 0x1e634000, bf16},     // bfcvt
    {0xbf60fc00, 0x0e20ec00, fp16fml},
    {0xbf60fc00, 0x2e20cc00, fp16fml},
    {0xbfc0b400, 0x0f800000, fp16fml},  // by element
    {0xbfc0b400, 0x2f808000, fp16fml},
    {0x5ec00000, 0x1ec00000, fp16},  // scalars
    {0x8f60c400, 0x0e400400, fp16},  // on two vectors
    {0x8f7e0c00, 0x0e780800, fp16},  // on one
    {0x8fc03400, 0x0f001000, fp16},  // by element
    {0xaf7fcc00, 0x0e30c800, fp16},  // across a vector
    {0xbff8fc00, 0x0f00fc00, fp16},  // of an immediate
    {0xbf20c400, 0x2e00c400, fcma},
    {0xaf20f400, 0x2e008400, rdma},
    {0xaf00d400, 0x2f00d000, rdma},  // by element
    {0xbf009400, 0x2f001000, fcma},  // by element
    {0xff000000, 0xce000000, sha3},
    {0x3ffffc00, 0x38bfc000, rcpc},
    {0x3f200c00, 0x38200000, lse},
    {0x3f207c00, 0x08207c00, lse},    // compare and swap
    {0xfffffbff, 0xd65f0bff, pauth},  // retaa, retab
};

const ArmExtension* missing_extension(uint32_t instruction) {
  for (const Encoding& encoding : encodings) {
    if (encoding.holds(instruction) && !encoding.extension.is_present()) return &encoding.extension;
  }
  return nullptr;
}

// From the records that Linux puts after the registers.
bool was_streaming(const mcontext_t& registers) {
  struct Record {
    uint32_t magic;
    uint32_t size;
    uint64_t first;  // of the SVE record: its length, then flags; of the extra one: the next record
  };
  constexpr uint32_t sve_magic = 0x53564501;
  constexpr uint32_t extra_magic = 0x45585401;
  constexpr uint64_t streaming_flag = 1 << 16;
  const auto* next = reinterpret_cast<const std::byte*>(registers.__reserved);
  for (Record record; std::memcpy(&record, next, sizeof record), record.size != 0;) {
    if (record.magic == sve_magic) return (record.first & streaming_flag) != 0;
    next += record.size;
    if (record.magic == extra_magic) std::memcpy(static_cast<void*>(&next), &record.first, 8);
  }
  return false;
}

// For an instruction whose group the core has.
const char* other_reason(uint32_t instruction, bool is_streaming) {
  const bool is_udf = instruction >> 16 == 0;
  if (is_udf) return "is a deliberate trap, or data";
  if (sme_space.holds(instruction)) {
    return is_streaming ? "likely needs ZA turned on, or a part of SME that this core lacks"
                        : "likely needs streaming mode and ZA turned on";
  }
  if (is_streaming) return "is likely not allowed in streaming mode, as most of NEON is not";
  if (sve_space.holds(instruction) && !sme2.is_present()) {
    return "likely needs sme2 or sve2p1, which this core lacks and --cpu sme512 has";
  }
  return "is of no extension that assay knows; --cpu max has the most";
}

}  // namespace

void describe_illegal_instruction(const mcontext_t& registers, std::span<char> text) {
  const uint32_t instruction = *reinterpret_cast<const uint32_t*>(registers.pc);
  const ArmExtension* const missing = missing_extension(instruction);
  if (missing != nullptr) {
    std::snprintf(text.data(), text.size(),
                  "0x%08x likely needs %s, which this core lacks and --cpu %s has", instruction,
                  missing->name, missing->core);
  } else {
    std::snprintf(text.data(), text.size(), "0x%08x %s", instruction,
                  other_reason(instruction, was_streaming(registers)));
  }
}
#elif defined(__x86_64__)
void describe_illegal_instruction(const mcontext_t& registers, std::span<char> text) {
  constexpr uint8_t evex_prefix = 0x62;
  if (*reinterpret_cast<const uint8_t*>(registers.gregs[REG_RIP]) != evex_prefix) return;
  std::snprintf(text.data(), text.size(),
                "likely needs a part of AVX-512 that this core lacks; QEMU has none of it");
}
#else
void describe_illegal_instruction(const mcontext_t&, std::span<char>) {}
#endif

}  // namespace assay::worker
