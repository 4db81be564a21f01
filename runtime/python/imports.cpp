#include "runtime/python/imports.hpp"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <cerrno>
#include <cstdint>
#include <span>
#include <system_error>

namespace gemmtune::torch {
namespace {

/// A library's dynamic section, whose addresses glibc has made absolute.
class Dynamic {
 public:
  explicit Dynamic(const dl_phdr_info& object) {
    for (const Elf64_Phdr& header : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
      if (header.p_type == PT_DYNAMIC)
        entries_ = {std::bit_cast<const Elf64_Dyn*>(object.dlpi_addr + header.p_vaddr),
                    header.p_memsz / sizeof(Elf64_Dyn)};
    }
    symbols_ = value(DT_SYMTAB);
    names_ = value(DT_STRTAB);
  }

  [[nodiscard]] std::span<const Elf64_Rela> relocations(int table, int bytes) const {
    return {std::bit_cast<const Elf64_Rela*>(value(table)), value(bytes) / sizeof(Elf64_Rela)};
  }

  [[nodiscard]] std::string_view symbol_of(const Elf64_Rela& relocation) const {
    const Elf64_Sym& symbol = std::bit_cast<const Elf64_Sym*>(symbols_)[ELF64_R_SYM(relocation.r_info)];
    return std::bit_cast<const char*>(names_ + symbol.st_name);
  }

 private:
  [[nodiscard]] std::uint64_t value(int tag) const {
    for (const Elf64_Dyn& entry : entries_) {
      if (entry.d_tag == tag) return entry.d_un.d_val;
    }
    return 0;
  }

  std::span<const Elf64_Dyn> entries_;
  std::uint64_t symbols_ = 0;
  std::uint64_t names_ = 0;
};

struct SlotSearch {
  std::string_view library;
  std::string_view function;
  std::vector<void**> slots;

  static int visit(dl_phdr_info* object, std::size_t /*size*/, void* context) {
    SlotSearch& search = *static_cast<SlotSearch*>(context);
    const std::string_view path = object->dlpi_name;
    if (!path.substr(path.rfind('/') + 1).starts_with(search.library)) return 0;
    const Dynamic dynamic(*object);
    for (const auto table : {dynamic.relocations(DT_JMPREL, DT_PLTRELSZ), dynamic.relocations(DT_RELA, DT_RELASZ)}) {
      for (const Elf64_Rela& relocation : table) {
        if (dynamic.symbol_of(relocation) == search.function)
          search.slots.push_back(std::bit_cast<void**>(object->dlpi_addr + relocation.r_offset));
      }
    }
    return 0;
  }
};

}  // namespace

std::vector<void**> import_slots(std::string_view library, std::string_view function) {
  SlotSearch search{library, function, {}};
  dl_iterate_phdr(SlotSearch::visit, &search);
  return search.slots;
}

// The page may be read-only or not, and stays writable.
void* redirect(void** slot, void* function) {
  const auto page_bytes = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  if (mprotect(std::bit_cast<void*>(std::bit_cast<std::uintptr_t>(slot) / page_bytes * page_bytes), page_bytes,
               PROT_READ | PROT_WRITE) != 0)
    throw std::system_error(errno, std::generic_category(), "PyTorch's calls of cuBLAS can't be redirected");
  return std::atomic_ref(*slot).exchange(function);
}

}  // namespace gemmtune::torch
