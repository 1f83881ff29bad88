#include "framework/worker/targets/cuda_memory.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "framework/worker/arena.h"
#include "framework/worker/targets/cuda_comparison.h"

namespace assay::worker::cuda {
namespace {

class Mirror : public Buffer {
 public:
  Mirror(const std::byte* start, std::unique_ptr<DeviceMemory> memory, Stream stream)
      : start_(start), memory_(std::move(memory)), stream_(stream) {}

  void bind(AssayTensor& tensor, std::byte* first_element) const override {
    tensor.data = std::bit_cast<void*>(address_of(first_element));
    tensor.offset = 0;
  }
  void upload(std::span<const std::byte> part) const override {
    cuda::upload(address_of(part.data()), part.data(), part.size(), stream_);
  }
  void download(std::span<std::byte> part) const override {
    cuda::download(part.data(), address_of(part.data()), part.size(), stream_);
  }
  void copy(std::span<std::byte> part, const Buffer& source,
            const std::byte* origin) const override {
    const Address from = dynamic_cast<const Mirror&>(source).address_of(origin);
    cuda::copy(address_of(part.data()), from, part.size(), stream_);
  }

  // The driver fills with words of at most four bytes, so a start is uploaded and then doubled.
  void fill(std::span<std::byte> part, uint64_t word) const override {
    constexpr size_t most_uploaded = 1 << 15;
    const Address start = address_of(part.data());
    const size_t uploaded = std::min(part.size(), most_uploaded);
    // The driver has read pageable memory when it returns.
    const std::vector<uint64_t> words(uploaded / sizeof word, word);
    cuda::upload(start, words.data(), uploaded, stream_);
    for (size_t filled = uploaded; filled < part.size(); filled *= 2) {
      cuda::copy(start + filled, start, std::min(filled, part.size() - filled), stream_);
    }
  }

  bool equals(std::span<const std::byte> part, const Buffer& other,
              const std::byte* origin) const override {
    const Address theirs = dynamic_cast<const Mirror&>(other).address_of(origin);
    return are_equal(address_of(part.data()), theirs, part.size(), stream_);
  }

 private:
  Address address_of(const std::byte* byte) const { return memory_->start() + (byte - start_); }

  const std::byte* start_;
  std::unique_ptr<DeviceMemory> memory_;
  Stream stream_;
};

}  // namespace

size_t mappable_page_bytes(Device device) {
  int can_map = 0;
  device_attribute.attempt(&can_map, Attribute::has_virtual_memory, device);
  const AllocationProperties properties{.location = {.device = device}};
  constexpr int smallest = 0;
  size_t bytes = 0;
  return can_map != 0 && page_size.attempt(&bytes, &properties, smallest) == success ? bytes : 0;
}

DeviceMemory::DeviceMemory(size_t bytes) : size_(bytes) { allocate(&start_, bytes); }

DeviceMemory::DeviceMemory(size_t bytes, Device device, size_t page_bytes)
    : size_(round_up(bytes, page_bytes)) {
  // Addresses cost nothing, and a whole tile of long rows may lie beyond a tensor.
  constexpr size_t least_guard_bytes = 256 << 20;
  guard_bytes_ = round_up(least_guard_bytes, page_bytes);
  Address reserved = 0;
  reserve(&reserved, size_ + 2 * guard_bytes_, /*alignment=*/0, /*wanted=*/0, /*flags=*/0);
  start_ = reserved + guard_bytes_;

  const AllocationProperties properties{.location = {.device = device}};
  const Access access{.location = properties.location};
  Allocation pages = 0;
  Status status = create_pages.attempt(&pages, size_, &properties, /*flags=*/0);
  if (status == success) {
    status = map.attempt(start_, size_, /*offset=*/0, pages, /*flags=*/0);
    release_pages.attempt(pages);  // they last for as long as they are mapped
  }
  if (status == success) status = set_access.attempt(start_, size_, &access, 1);
  if (status == success) return;
  free();
  stop_for(status, "mapping memory");
}

void DeviceMemory::free() {
  if (guard_bytes_ == 0) {
    deallocate.attempt(start_);
    return;
  }
  wait_for_context.attempt();
  unmap.attempt(start_, size_);
  unreserve.attempt(start_ - guard_bytes_, size_ + 2 * guard_bytes_);
}

std::unique_ptr<Buffer> mirror(std::span<std::byte> range, std::unique_ptr<DeviceMemory> memory,
                               Stream stream) {
  return std::make_unique<Mirror>(range.data(), std::move(memory), stream);
}

}  // namespace assay::worker::cuda
