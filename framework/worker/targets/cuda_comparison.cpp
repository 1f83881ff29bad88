#include "framework/worker/targets/cuda_comparison.h"

namespace assay::worker::cuda {
namespace {

// The driver compiles it, so it needs no toolkit.
constexpr const char* ptx = R"(
.version 6.0
.target sm_50
.address_size 64
.visible .entry compare(.param .u64 one, .param .u64 other, .param .u64 size, .param .u64 differs) {
  .reg .u64 %one, %other, %size, %at, %step, %address;
  .reg .u32 %block, %blocks, %threads, %thread, %left, %right;
  .reg .pred %is_done, %is_equal;
  ld.param.u64 %one, [one];
  ld.param.u64 %other, [other];
  ld.param.u64 %size, [size];
  mov.u32 %block, %ctaid.x;
  mov.u32 %blocks, %nctaid.x;
  mov.u32 %threads, %ntid.x;
  mov.u32 %thread, %tid.x;
  mad.lo.u32 %thread, %block, %threads, %thread;
  cvt.u64.u32 %at, %thread;
  mul.wide.u32 %step, %blocks, %threads;
NEXT:
  setp.ge.u64 %is_done, %at, %size;
  @%is_done ret;
  add.u64 %address, %one, %at;
  ld.global.u8 %left, [%address];
  add.u64 %address, %other, %at;
  ld.global.u8 %right, [%address];
  add.u64 %at, %at, %step;
  setp.eq.u32 %is_equal, %left, %right;
  @%is_equal bra NEXT;
  ld.param.u64 %address, [differs];
  st.global.u8 [%address], 1;
  ret;
}
)";

// Both last as long as the process, as the context does.
struct Comparer {
  Comparer() {
    Module module = nullptr;
    load_module(&module, ptx);
    find_kernel(&kernel, module, "compare");
    allocate(&flag, 1);
  }

  Kernel kernel = nullptr;
  Address flag = 0;
};

}  // namespace

bool are_equal(Address one, Address other, uint64_t size, Stream stream) {
  constexpr unsigned blocks = 4096;
  constexpr unsigned threads = 256;
  static Comparer comparer;
  void* arguments[] = {&one, &other, &size, &comparer.flag};
  unsigned char differs = 0;
  fill_bytes(comparer.flag, 0, sizeof differs, stream);
  launch(comparer.kernel, blocks, 1, 1, threads, 1, 1, /*shared_bytes=*/0, stream, arguments,
         /*extra=*/nullptr);
  download(&differs, comparer.flag, sizeof differs, stream);
  wait_for_context();
  return differs == 0;
}

}  // namespace assay::worker::cuda
