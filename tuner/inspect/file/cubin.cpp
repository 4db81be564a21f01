#include "tuner/inspect/file/cubin.hpp"

#include <elf.h>

#include <algorithm>

#include <fmt/core.h>
#include "tuner/inspect/file/bytes.hpp"
#include "tuner/inspect/file/line_table.hpp"

namespace gemmtune {
namespace {

class ElfSections {
 public:
  explicit ElfSections(std::string_view image) : image_(image) {
    const auto file = ByteReader(image).read<Elf64_Ehdr>();
    ByteReader table(image, file.e_shoff);
    for (Elf64_Half index = 0; index < file.e_shnum; ++index) headers_.push_back(table.read<Elf64_Shdr>());
    names_ = contents(headers_.at(file.e_shstrndx));
  }

  /// Empty if there is no such section.
  [[nodiscard]] std::string_view named(std::string_view name) const {
    for (const Elf64_Shdr& header : headers_) {
      if (name_of(header) == name) return contents(header);
    }
    return {};
  }

  [[nodiscard]] std::size_t count_starting(std::string_view prefix) const {
    return static_cast<std::size_t>(
        std::ranges::count_if(headers_, [&](const Elf64_Shdr& header) { return name_of(header).starts_with(prefix); }));
  }

 private:
  [[nodiscard]] std::string_view name_of(const Elf64_Shdr& header) const {
    return ByteReader(names_, header.sh_name).until_nul();
  }

  [[nodiscard]] std::string_view contents(const Elf64_Shdr& header) const {
    return ByteReader(image_, header.sh_offset).take(header.sh_size);
  }

  std::string_view image_;
  std::string_view names_;
  std::vector<Elf64_Shdr> headers_;
};

/// Where in a section the address of `symbol` is to be written.
template <class Relocation>
std::optional<std::size_t> place_of(const ElfSections& sections, std::string_view table, std::string_view symbol) {
  const std::string_view symbols = sections.named(".symtab");
  const std::string_view names = sections.named(".strtab");
  for (ByteReader reader(sections.named(table)); !reader.done();) {
    const auto relocation = reader.read<Relocation>();
    const auto entry = ByteReader(symbols, ELF64_R_SYM(relocation.r_info) * sizeof(Elf64_Sym)).read<Elf64_Sym>();
    if (ByteReader(names, entry.st_name).until_nul() == symbol) return relocation.r_offset;
  }
  return std::nullopt;
}

LinesByAddress ptx_lines(const ElfSections& sections, std::string_view symbol) {
  // Which kind of relocation there is depends on the architecture.
  auto place = place_of<Elf64_Rel>(sections, ".rel.nv_debug_line_sass", symbol);
  if (!place) place = place_of<Elf64_Rela>(sections, ".rela.nv_debug_line_sass", symbol);
  return place ? read_line_tables(sections.named(".nv_debug_line_sass"))[*place] : LinesByAddress();
}

/// The same from sm_75 to sm_121. NVIDIA doesn't publish these fields: they are as nvdisasm decodes them.
struct MachineInstruction {
  static constexpr int kLoadLocal = 0x183;
  static constexpr int kStoreLocal = 0x187;
  static constexpr int kStackPointer = 1;

  std::uint64_t low;
  std::uint64_t high;

  [[nodiscard]] int opcode() const { return static_cast<int>(low & 0x1ff); }
  [[nodiscard]] int address_register() const { return static_cast<int>(low >> 24 & 0xff); }
  [[nodiscard]] int address_offset() const { return static_cast<int>(low >> 40); }
  [[nodiscard]] bool adds_uniform_register() const { return (high >> 27 & 1) != 0; }
};

}  // namespace

std::vector<LocalAccess> local_accesses(std::string_view cubin, std::string_view kernel_symbol) {
  const ElfSections sections(cubin);
  const LinesByAddress lines = ptx_lines(sections, kernel_symbol);
  std::vector<LocalAccess> accesses;
  for (ByteReader code(sections.named(fmt::format(".text.{}", kernel_symbol))); !code.done();) {
    const auto next_row = lines.upper_bound(static_cast<std::int64_t>(code.position()));
    const auto instruction = code.read<MachineInstruction>();
    LocalAccess access{instruction.opcode() == MachineInstruction::kStoreLocal};
    if (!access.store && instruction.opcode() != MachineInstruction::kLoadLocal) continue;
    if (instruction.address_register() == MachineInstruction::kStackPointer && !instruction.adds_uniform_register())
      access.slot = instruction.address_offset();
    if (next_row != lines.begin()) access.ptx_line = std::prev(next_row)->second;
    accesses.push_back(access);
  }
  return accesses;
}

std::size_t count_kernels(std::string_view cubin) {
  constexpr int kEntry = 0x10;
  std::size_t count = 0;
  for (ByteReader symbols(ElfSections(cubin).named(".symtab")); !symbols.done();) {
    const auto symbol = symbols.read<Elf64_Sym>();
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && (symbol.st_other & kEntry) != 0) ++count;
  }
  return count;
}

bool has_separate_functions(std::string_view cubin) {
  return ElfSections(cubin).count_starting(".text.") > count_kernels(cubin);
}

std::optional<int> launch_bound(std::string_view cubin, std::string_view kernel_symbol) {
  constexpr int kSizedFormat = 4;
  constexpr int kMostThreads = 0x05;
  constexpr int kRequiredThreads = 0x10;
  struct Attribute {
    std::uint8_t format;
    std::uint8_t name;
    std::uint16_t value_or_size;
  };
  for (ByteReader info(ElfSections(cubin).named(fmt::format(".nv.info.{}", kernel_symbol))); !info.done();) {
    const auto attribute = info.read<Attribute>();
    if (attribute.format != kSizedFormat) continue;
    ByteReader sides(info.take(attribute.value_or_size));
    if (attribute.name == kMostThreads || attribute.name == kRequiredThreads)
      return sides.read<int>() * sides.read<int>() * sides.read<int>();
  }
  return std::nullopt;
}

}  // namespace gemmtune
