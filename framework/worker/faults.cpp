#include "framework/worker/faults.h"

#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>

#include "framework/worker/illegal_instruction.h"
#include "framework/worker/tracing/line_counts.h"

namespace assay::worker {
namespace {

// A signal handler can reach nothing but globals.
protocol::Channel* fault_channel = nullptr;
std::atomic<const char*> stage_name = "start-up";
std::atomic<const std::vector<PlacedTensor>*> watched = nullptr;
std::atomic_flag reporting;
std::string_view (*describe_site)() = nullptr;
// An encoded Completion whose message is blanks to write over: the heap may be what the kernel
// broke.
std::string blank_completion;
constexpr size_t message_room = 400;

struct Access {
  const char* verb = "touched";
  uintptr_t stack_pointer = 0;
};

#if defined(__x86_64__)
Access access_of(const mcontext_t& registers) {
  constexpr int write_bit = 2;
  return {registers.gregs[REG_ERR] & write_bit ? "wrote" : "read",
          static_cast<uintptr_t>(registers.gregs[REG_RSP])};
}
#elif defined(__aarch64__)
// QEMU does not pass on the syndrome register, so the faulting instruction is decoded.
bool is_store(uint32_t instruction) {
  const auto bits = [=](int low, int count) { return instruction >> low & ((1U << count) - 1); };
  if (bits(25, 4) == 0b0010) return bits(29, 3) == 0b111;  // SVE
  if (bits(25, 4) == 0b0000) return bits(21, 1) == 1;      // SME
  if (bits(27, 1) == 0) return true;                       // DC ZVA
  const bool one_integer_register = bits(28, 2) == 0b11 && bits(26, 1) == 0;
  return bits(22, one_integer_register ? 2 : 1) == 0;
}

Access access_of(const mcontext_t& registers) {
  if (registers.pc == registers.fault_address) return {"jumped", registers.sp};
  return {is_store(*reinterpret_cast<const uint32_t*>(registers.pc)) ? "wrote" : "read",
          registers.sp};
}
#else
Access access_of(const mcontext_t&) { return {}; }
#endif

void describe_memory_fault(const siginfo_t& info, const mcontext_t& registers,
                           std::span<char> text) {
  const auto* const address = static_cast<const std::byte*>(info.si_addr);
  const auto number = reinterpret_cast<uintptr_t>(address);
  const Access access = access_of(registers);
  if (const std::vector<PlacedTensor>* tensors = watched) {
    for (const PlacedTensor& tensor : *tensors) {
      if (tensor.is_near(address)) return tensor.describe_access(access.verb, address, text);
    }
  }
  constexpr uintptr_t nearby = 1 << 16;
  if (number < nearby) {
    const bool preparing = std::strcmp(stage_name, "prepare") == 0;
    std::snprintf(text.data(), text.size(), "%s through a null pointer%s", access.verb,
                  preparing ? ", and only constant inputs have data in prepare" : "");
  } else if (number - access.stack_pointer + nearby < 2 * nearby) {
    std::snprintf(text.data(), text.size(), "overflowed the stack");
  } else {
    std::snprintf(text.data(), text.size(), "%s at address %p, which is near no tensor",
                  access.verb, info.si_addr);
  }
}

const char* signal_words(int signal) {
  switch (signal) {
    case SIGSEGV:
      return "segmentation fault (SIGSEGV)";
    case SIGBUS:
      return "bus error (SIGBUS)";
    case SIGILL:
      return "illegal instruction (SIGILL)";
    case SIGFPE:
      return "arithmetic exception (SIGFPE)";
    case SIGTRAP:
      return "trap (SIGTRAP)";
    default:
      return "abort (SIGABRT)";
  }
}

void append_line(std::span<char> text, std::string_view line) {
  if (line.empty()) return;
  const std::span<char> rest = text.subspan(std::strlen(text.data()));
  std::snprintf(rest.data(), rest.size(), "\n%.*s", static_cast<int>(line.size()), line.data());
}

void on_fault(int signal, siginfo_t* info, void* context) {
  // Several of a kernel's threads may fault at once. The first speaks.
  while (reporting.test_and_set()) pause();
  rescue_line_counts(signal);
  const mcontext_t& registers = static_cast<ucontext_t*>(context)->uc_mcontext;
  char cause[256] = {};
  if (signal == SIGSEGV && info->si_code == SI_KERNEL) {
    std::snprintf(cause, sizeof cause, "used a misaligned or invalid address");
  } else if (signal == SIGSEGV && info->si_code > 0) {
    describe_memory_fault(*info, registers, cause);
  } else if (signal == SIGILL && info->si_code > 0) {
    describe_illegal_instruction(registers, cause);
  }
  char message[message_room];
  std::snprintf(message, sizeof message, "%s%s%s in %s", cause, cause[0] != '\0' ? ": " : "",
                signal_words(signal), stage_name.load());
  if (describe_site != nullptr) append_line(message, describe_site());
  if (fault_channel == nullptr) {
    dprintf(STDERR_FILENO, "crash: %s\n", message);
  } else {
    std::memcpy(&blank_completion[blank_completion.find("    ")], message, std::strlen(message));
    fault_channel->send_frame(protocol::Kind::completion,
                              std::as_bytes(std::span(blank_completion)));
    fault_channel->flush();
  }
  _exit(128 + signal);
}

}  // namespace

void report_faults(protocol::Channel* channel) {
  fault_channel = channel;
  blank_completion =
      protocol::encode(protocol::Completion{.ending = protocol::Ending::crashed,
                                            .message = std::string(message_room, ' '),
                                            .needs_replacing = true});
  static char handler_stack[1 << 17];
  const stack_t stack{.ss_sp = handler_stack, .ss_flags = 0, .ss_size = sizeof handler_stack};
  sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigfillset(&action.sa_mask);
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT}) {
    sigaction(signal, &action, nullptr);
  }
}

void describe_fault_sites_by(std::string_view (*describe)()) { describe_site = describe; }

void enter_stage(const char* stage) { stage_name.store(stage, std::memory_order_relaxed); }
const char* current_stage() { return stage_name; }

WatchedTensors::WatchedTensors(const std::vector<PlacedTensor>& tensors) { watched = &tensors; }
WatchedTensors::~WatchedTensors() { watched = nullptr; }

}  // namespace assay::worker
