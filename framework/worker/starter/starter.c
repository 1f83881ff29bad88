// The assay-worker of a worker folder: a static program that starts lib/assay-worker through the
// loader beside that. It does in its own process what execve would, since under an emulator an
// execve reaches the host's kernel, which cannot run the loader.
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__aarch64__)
#define LOADER "ld-linux-aarch64.so.1"
#define JUMP "mov sp, %0\nbr %1"
#else
#define LOADER "ld-linux-x86-64.so.2"
#define JUMP "mov %0, %%rsp\njmp *%1"
#endif

enum { most_segments = 32 };

static _Noreturn void give_up(const char* path) {
  fprintf(stderr, "assay-worker: cannot load %s: %s\nCopy the whole of the worker's folder.\n",
          path, strerror(errno));
  exit(2);
}

static char* joined(const char* first, const char* second) {
  char* text = NULL;
  if (asprintf(&text, "%s%s", first, second) < 0) give_up(first);
  return text;
}

// Found without /proc, which may not be mounted.
static char* own_folder(void) {
  const char* const program = (const char*)getauxval(AT_EXECFN);
  char* const path = realpath(program, NULL);
  if (path == NULL) give_up(program);
  *strrchr(path, '/') = '\0';
  return path;
}

static int protection_of(const Elf64_Phdr* segment) {
  int protection = PROT_READ;
  if (segment->p_flags & PF_W) protection |= PROT_WRITE;
  if (segment->p_flags & PF_X) protection |= PROT_EXEC;
  return protection;
}

// Over pages that are writable and zero already, as a segment's part past its file must be.
static int map_segment(int file, const Elf64_Phdr* segment, char* base) {
  const size_t page_bytes = getauxval(AT_PAGESZ);
  const size_t lead = segment->p_vaddr % page_bytes;
  char* const start = base + segment->p_vaddr - lead;
  const size_t size = lead + segment->p_filesz;
  const off_t offset = (off_t)(segment->p_offset - lead);
  if (mmap(start, size, protection_of(segment), MAP_PRIVATE | MAP_FIXED, file, offset) != start) {
    return -1;
  }
  if (segment->p_memsz > segment->p_filesz) memset(start + size, 0, -size % page_bytes);
  return 0;
}

// Gives the header, which lies at the start of the mapped library. Null if that fails.
static const Elf64_Ehdr* map_library(int file) {
  Elf64_Ehdr header;
  Elf64_Phdr segments[most_segments];
  errno = ENOEXEC;
  if (read(file, &header, sizeof header) != sizeof header) return NULL;
  if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > most_segments) return NULL;
  const ssize_t table_bytes = header.e_phnum * (ssize_t)sizeof segments[0];
  if (pread(file, segments, table_bytes, (off_t)header.e_phoff) != table_bytes) return NULL;

  const uint64_t file_bytes = lseek(file, 0, SEEK_END);
  size_t memory_bytes = 0;
  for (int i = 0; i < header.e_phnum; ++i) {
    if (segments[i].p_type != PT_LOAD) continue;
    if (segments[i].p_offset + segments[i].p_filesz > file_bytes) return NULL;
    memory_bytes = segments[i].p_vaddr + segments[i].p_memsz;
  }
  char* const base =
      mmap(NULL, memory_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED) return NULL;
  for (int i = 0; i < header.e_phnum; ++i) {
    if (segments[i].p_type == PT_LOAD && map_segment(file, &segments[i], base) != 0) return NULL;
  }
  return (const Elf64_Ehdr*)base;
}

// Makes the auxiliary vector describe the loader as the program. Gives the vector's end.
static char* describe_as_program(const Elf64_Ehdr* loader, Elf64_auxv_t* entry) {
  const uintptr_t base = (uintptr_t)loader;
  for (; entry->a_type != AT_NULL; ++entry) {
    if (entry->a_type == AT_PHDR) entry->a_un.a_val = base + loader->e_phoff;
    if (entry->a_type == AT_PHNUM) entry->a_un.a_val = loader->e_phnum;
    if (entry->a_type == AT_ENTRY) entry->a_un.a_val = base + loader->e_entry;
  }
  return (char*)(entry + 1);
}

// The folder's libraries come first. By the loader's name for it, as its path may hold a colon.
static char* library_path(void) {
  const char* const inherited = getenv("LD_LIBRARY_PATH");
  return inherited != NULL && *inherited != '\0' ? joined("$ORIGIN:", inherited) : "$ORIGIN";
}

int main(int count, char** arguments, char** environment) {
  const char* const folder = own_folder();
  char* const loader_path = joined(folder, "/lib/" LOADER);
  const int file = open(loader_path, O_RDONLY);
  const Elf64_Ehdr* const loader = file < 0 ? NULL : map_library(file);
  if (loader == NULL) give_up(loader_path);
  close(file);

  // A new program finds on its stack the count, the arguments, the environment and that vector.
  char** last_setting = environment;
  while (*last_setting != NULL) ++last_setting;
  const char* const end = describe_as_program(loader, (Elf64_auxv_t*)(last_setting + 1));
  const char* const kept = (const char*)(arguments + 1);
  char* const first_words[] = {loader_path, "--library-path", library_path(),
                               joined(folder, "/lib/assay-worker")};
  const uint64_t new_count = count - 1 + sizeof first_words / sizeof first_words[0];

  // The new stack grows down from this room, over frames that are never returned to.
  _Alignas(16) char stack[sizeof new_count + sizeof first_words + (end - kept)];
  char* next = mempcpy(stack, &new_count, sizeof new_count);
  next = mempcpy(next, first_words, sizeof first_words);
  memcpy(next, kept, end - kept);
  __asm__ volatile(JUMP : : "r"(stack), "r"((const char*)loader + loader->e_entry) : "memory");
  __builtin_unreachable();
}
