#include "framework/worker/private_code.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <span>

namespace assay::worker {
namespace {

// A write to a page of a private mapping copies it.
void copy_pages(uintptr_t start, size_t size) {
  const auto page_bytes = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  size += start % page_bytes;
  auto* const pages = reinterpret_cast<unsigned char*>(start - start % page_bytes);
  if (mprotect(pages, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) return;
  volatile unsigned char* const bytes = pages;
  for (size_t at = 0; at < size; at += page_bytes) bytes[at] = +bytes[at];
  mprotect(pages, size, PROT_READ | PROT_EXEC);
}

}  // namespace

std::vector<dl_phdr_info> loaded_libraries() {
  std::vector<dl_phdr_info> libraries;
  const auto add = [](dl_phdr_info* library, size_t, void* list) {
    static_cast<std::vector<dl_phdr_info>*>(list)->push_back(*library);
    return 0;
  };
  dl_iterate_phdr(add, &libraries);
  return libraries;
}

size_t count_loaded_libraries() { return loaded_libraries().size(); }

void make_code_private(size_t skipped) {
  constexpr size_t largest_copied = 64 << 20;
  const std::vector<dl_phdr_info> libraries = loaded_libraries();
  for (size_t number = skipped; number < libraries.size(); ++number) {
    const dl_phdr_info& library = libraries[number];
    for (const auto& segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
      const bool is_code = segment.p_type == PT_LOAD && segment.p_flags == (PF_R | PF_X);
      if (is_code && segment.p_filesz <= largest_copied) {
        copy_pages(library.dlpi_addr + segment.p_vaddr, segment.p_filesz);
      }
    }
  }
}

}  // namespace assay::worker
