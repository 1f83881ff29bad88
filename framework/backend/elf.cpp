#include "framework/backend/elf.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <memory>
#include <set>

#include "framework/backend/child_process.h"
#include "framework/backend/plugin_tables.h"
#include "framework/support/files.h"
#include "framework/support/text.h"

namespace assay {
namespace {

// Read by its segments, as the dynamic linker does, since a library need have no sections.
class ElfFile {
 public:
  explicit ElfFile(const std::string& path) : path_(path) {
    file_.reset(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (file_.get() < 0) refuse("cannot read {}: {}", path, std::strerror(errno));
    [[maybe_unused]] static const unsigned initialised = elf_version(EV_CURRENT);
    elf_.reset(elf_begin(file_.get(), ELF_C_READ, nullptr));
    if (gelf_getehdr(elf_.get(), &header_) == nullptr || header_.e_type != ET_DYN) {
      refuse("{} is no plugin: it is not a shared library (build one with cc -shared -fPIC)", path);
    }
    if (header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_ident[EI_DATA] != ELFDATA2LSB) {
      refuse("{} is no plugin: it is not built for a 64-bit little-endian machine", path);
    }
    const uint64_t size = std::filesystem::file_size(path);
    for (int index = 0; index < header_.e_phnum; ++index) {
      GElf_Phdr& segment = segments_.emplace_back();
      if (gelf_getphdr(elf_.get(), index, &segment) == nullptr) refuse_damaged();
      if (segment.p_offset > size || segment.p_filesz > size - segment.p_offset) refuse_damaged();
    }
  }

  uint16_t machine() const { return header_.e_machine; }

  // The strings of the dynamic segment's entries with this tag.
  std::vector<std::string> strings(int64_t tag) const {
    std::vector<std::string> found;
    const std::vector<uint64_t> offsets = values(tag);
    if (offsets.empty()) return found;
    const std::string_view table = string_table();
    for (const uint64_t offset : offsets) {
      const size_t end = table.find('\0', offset);
      if (end == std::string_view::npos) refuse_damaged();
      found.emplace_back(table.substr(offset, end - offset));
    }
    return found;
  }

  std::string_view string_table() const {
    const Elf_Data* const data = chunk(file_offset(value(DT_STRTAB)), value(DT_STRSZ), ELF_T_BYTE);
    return {static_cast<const char*>(data->d_buf), data->d_size};
  }

 private:
  [[noreturn]] void refuse_damaged() const { refuse("{} is truncated or damaged", path_); }

  Elf_Data* chunk(uint64_t offset, uint64_t size, Elf_Type type) const {
    Elf_Data* const data =
        elf_getdata_rawchunk(elf_.get(), static_cast<int64_t>(offset), size, type);
    if (data == nullptr) refuse_damaged();
    return data;
  }

  std::vector<uint64_t> values(int64_t tag) const {
    std::vector<uint64_t> found;
    for (const GElf_Phdr& segment : segments_) {
      if (segment.p_type != PT_DYNAMIC) continue;
      Elf_Data* const entries = chunk(segment.p_offset, segment.p_filesz, ELF_T_DYN);
      GElf_Dyn entry;
      for (int index = 0; gelf_getdyn(entries, index, &entry) != nullptr; ++index) {
        if (entry.d_tag == tag) found.push_back(entry.d_un.d_val);
      }
    }
    return found;
  }

  uint64_t value(int64_t tag) const {
    const std::vector<uint64_t> found = values(tag);
    if (found.empty()) refuse_damaged();
    return found.front();
  }

  uint64_t file_offset(uint64_t address) const {
    for (const GElf_Phdr& segment : segments_) {
      if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
        return address - segment.p_vaddr + segment.p_offset;
      }
    }
    refuse_damaged();
  }

  std::string path_;
  Descriptor file_;
  std::unique_ptr<Elf, decltype(&elf_end)> elf_{nullptr, elf_end};
  GElf_Ehdr header_ = {};
  std::vector<GElf_Phdr> segments_;
};

void add_run_path(const ElfFile& file, const std::string& path, std::vector<std::string>& folders) {
  const std::string origin = std::filesystem::absolute(path).parent_path();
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

void collect(const std::string& path, std::vector<std::string> folders, std::set<std::string>& seen,
             std::vector<protocol::File>& libraries) {
  const ElfFile file(path);
  add_run_path(file, path, folders);
  for (const std::string& name : file.strings(DT_NEEDED)) {
    if (is_system_library(name) || seen.contains(name)) continue;
    for (const std::string& folder : folders) {
      const std::string candidate = folder + "/" + name;
      if (access(candidate.c_str(), R_OK) != 0) continue;
      if (ElfFile(candidate).machine() != file.machine()) continue;
      seen.insert(name);
      collect(candidate, folders, seen, libraries);
      libraries.push_back({.path = name, .sent = true, .contents = read_file(candidate)});
      break;
    }
  }
}

// The N of the latest "GLIBC_2.N" that a file offers or needs.
int glibc_release(const std::string& path) {
  constexpr std::string_view prefix = "GLIBC_2.";
  const ElfFile file(path);
  int latest = 0;
  for (const std::string_view name : split(file.string_table(), '\0')) {
    if (!name.starts_with(prefix)) continue;
    int release = 0;
    std::from_chars(name.data() + prefix.size(), name.data() + name.size(), release);
    latest = std::max(latest, release);
  }
  return latest;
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

std::string own_loader(const std::string& plugin, std::vector<std::string> folders,
                       const std::string& worker) {
  const ElfFile file(plugin);
  add_run_path(file, absolute_path(plugin), folders);
  const char* const name =
      file.machine() == EM_AARCH64 ? "/ld-linux-aarch64.so.1" : "/ld-linux-x86-64.so.2";
  for (const std::string& folder : folders) {
    const std::string library = folder + "/libc.so.6";
    if (!file_exists(folder + name) || !file_exists(library)) continue;
    // An older root, as of a board, cannot run the worker, and its plugins do not need it.
    if (glibc_release(library) >= glibc_release(worker)) return absolute_path(folder) + name;
  }
  return {};
}

std::vector<protocol::File> libraries_to_send(const std::string& plugin,
                                              std::span<const std::string> folders) {
  std::set<std::string> seen;
  std::vector<protocol::File> libraries;
  collect(plugin, {folders.begin(), folders.end()}, seen, libraries);
  return libraries;
}

}  // namespace assay
