#include "framework/backend/elf.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "framework/backend/child_process.h"
#include "framework/support/files.h"
#include "framework/support/text.h"

namespace assay {
namespace {

class ElfFile {
 public:
  explicit ElfFile(const std::string& path) : path_(path) {
    file_.reset(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status = {};
    if (fstat(file_.get(), &status) != 0) {
      stat(path.c_str(), &status);
      refuse("cannot read {}: {}", path, std::strerror(errno));
    }
    if (pread(file_.get(), &header_, sizeof header_, 0) != sizeof header_ ||
        std::memcmp(header_.e_ident, ELFMAG, SELFMAG) != 0 ||
        (header_.e_type != ET_DYN && header_.e_ident[EI_DATA] == ELFDATA2LSB)) {
      refuse("{} is no plugin: it is not a shared library (build one with cc -shared -fPIC)", path);
    }
    if (header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_ident[EI_DATA] != ELFDATA2LSB) {
      refuse("{} is no plugin: it is not built for a 64-bit little-endian machine", path);
    }
    const auto size = static_cast<uint64_t>(status.st_size);
    for (size_t i = 0; i < header_.e_phnum; ++i) {
      const auto segment = read<Elf64_Phdr>(header_.e_phoff + i * sizeof(Elf64_Phdr));
      if (segment.p_offset > size || segment.p_filesz > size - segment.p_offset) refuse_damaged();
      segments_.push_back(segment);
    }
  }

  uint16_t machine() const { return header_.e_machine; }

  // The strings of the dynamic section's entries with this tag.
  std::vector<std::string> strings(int64_t tag) const {
    std::vector<std::string> found;
    const std::vector<uint64_t> tables = values(DT_STRTAB);
    for (const uint64_t offset : values(tag)) {
      if (tables.empty()) refuse_damaged();
      std::string& text = found.emplace_back();
      for (uint64_t at = file_offset(tables[0] + offset); const char letter = read<char>(at);
           ++at) {
        text.push_back(letter);
      }
    }
    return found;
  }

 private:
  [[noreturn]] void refuse_damaged() const { refuse("{} is truncated or damaged", path_); }

  template <typename T>
  T read(uint64_t offset) const {
    T value;
    if (pread(file_.get(), &value, sizeof value, static_cast<off_t>(offset)) != sizeof value) {
      refuse_damaged();
    }
    return value;
  }

  std::vector<uint64_t> values(int64_t tag) const {
    std::vector<uint64_t> found;
    for (const Elf64_Phdr& segment : segments_) {
      if (segment.p_type != PT_DYNAMIC) continue;
      for (uint64_t at = 0; at < segment.p_filesz; at += sizeof(Elf64_Dyn)) {
        const auto entry = read<Elf64_Dyn>(segment.p_offset + at);
        if (entry.d_tag == tag) found.push_back(entry.d_un.d_val);
      }
    }
    return found;
  }

  uint64_t file_offset(uint64_t address) const {
    for (const Elf64_Phdr& segment : segments_) {
      if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
        return address - segment.p_vaddr + segment.p_offset;
      }
    }
    refuse_damaged();
  }

  std::string path_;
  Descriptor file_;
  Elf64_Ehdr header_ = {};
  std::vector<Elf64_Phdr> segments_;
};

// These must match the worker's dynamic linker and the board's driver.
bool belongs_to_system(std::string_view name) {
  for (const std::string_view prefix :
       {"ld-", "libc.so", "libm.so", "libdl.so", "librt.so", "libpthread.so", "libOpenCL.so"}) {
    if (name.starts_with(prefix)) return true;
  }
  return false;
}

void add_run_path(const ElfFile& file, const std::string& path, std::vector<std::string>& folders) {
  const size_t slash = path.rfind('/');
  const std::string origin = slash == std::string::npos ? "." : path.substr(0, slash);
  for (const int64_t tag : {DT_RUNPATH, DT_RPATH}) {
    for (const std::string& list : file.strings(tag)) {
      for (const std::string_view entry : split(list, ':')) {
        std::string& folder = folders.emplace_back(entry);
        for (const std::string_view token : {"$ORIGIN", "${ORIGIN}"}) {
          if (folder.starts_with(token)) folder.replace(0, token.size(), origin);
        }
      }
    }
  }
}

void collect(const std::string& path, std::vector<std::string> folders,
             std::vector<std::string>& seen, std::vector<protocol::File>& libraries) {
  const ElfFile file(path);
  add_run_path(file, path, folders);
  for (const std::string& name : file.strings(DT_NEEDED)) {
    if (belongs_to_system(name) || std::count(seen.begin(), seen.end(), name) > 0) continue;
    for (const std::string& folder : folders) {
      const std::string candidate = folder + "/" + name;
      if (access(candidate.c_str(), R_OK) != 0) continue;
      if (ElfFile(candidate).machine() != file.machine()) continue;
      seen.push_back(name);
      collect(candidate, folders, seen, libraries);
      libraries.push_back({name, true, read_file(candidate)});
      break;
    }
  }
}

}  // namespace

std::string library_architecture(const std::string& path) {
  switch (const uint16_t machine = ElfFile(path).machine()) {
    case EM_X86_64:
      return "x86_64";
    case EM_AARCH64:
      return "aarch64";
    case EM_RISCV:
      return "riscv64";
    case EM_PPC64:
      return "ppc64le";
    default:
      return fmt::format("ELF machine {}", machine);
  }
}

std::vector<protocol::File> libraries_to_send(const std::string& plugin,
                                              std::span<const std::string> folders) {
  std::vector<std::string> seen;
  std::vector<protocol::File> libraries;
  collect(plugin, {folders.begin(), folders.end()}, seen, libraries);
  return libraries;
}

}  // namespace assay
