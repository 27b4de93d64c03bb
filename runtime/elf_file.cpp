#include "runtime/elf_file.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fmt/format.h>
#include <gelf.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <set>
#include <stdexcept>
#include <utility>

#include "runtime/line_table.hpp"
#include "runtime/os/files.hpp"
#include "soc/isa/program.hpp"
#include "soc/memory_map.hpp"

namespace etsim::runtime {
namespace {

std::string why_unreadable(std::span<const std::byte> image) {
  if (image.empty()) return "the file is empty";
  const bool has_identity = image.size() >= EI_NIDENT && std::memcmp(image.data(), ELFMAG, SELFMAG) == 0;
  const int version = has_identity ? std::to_integer<int>(image[EI_VERSION]) : EV_CURRENT;
  if (version == EV_CURRENT) return "not an ELF file, or one cut short";
  return fmt::format("byte {}: ELF version {}; etsim reads version {}", EI_VERSION, version, EV_CURRENT);
}

// libelf wants a writable image, so each reader has its own copy.
class Reader {
 public:
  Reader(const std::string& name, std::span<const std::byte> image)
      : name_(name), image_(image.begin(), image.end()) {
    elf_version(EV_CURRENT);
    elf_.reset(elf_memory(reinterpret_cast<char*>(image_.data()), image_.size()));
    if (!elf_ || elf_kind(get()) != ELF_K_ELF || gelf_getehdr(get(), &header_) == nullptr) {
      refuse(why_unreadable(image));
    }
  }

  Elf* get() const { return elf_.get(); }
  const GElf_Ehdr& header() const { return header_; }
  bool holds(uint64_t offset, uint64_t size) const {
    return offset <= image_.size() && size <= image_.size() - offset;
  }

  // Null if there is none.
  std::unique_ptr<Dwarf, decltype(&dwarf_end)> debugging_information() const {
    return {dwarf_begin_elf(get(), DWARF_C_READ, nullptr), dwarf_end};
  }

  std::string_view section_name(const GElf_Shdr& section) const {
    const char* text = elf_strptr(get(), header_.e_shstrndx, section.sh_name);
    return text != nullptr ? text : "";
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw std::invalid_argument(fmt::format("{}: {}", name_, cause));
  }

  template <class Visit>
  void for_each_section(uint32_t type, Visit visit) const {
    uint64_t bytes = 0;
    for (Elf_Scn* section = elf_nextscn(get(), nullptr); section != nullptr;
         section = elf_nextscn(get(), section)) {
      GElf_Shdr header;
      if (gelf_getshdr(section, &header) == nullptr) refuse_section(section, "has a damaged header");
      if (header.sh_type != type) continue;
      if (!holds(header.sh_offset, header.sh_size)) refuse_section(section, "lies past the file's end");
      // Many headers over the same bytes would make a small file a long job.
      bytes += header.sh_size;
      if (bytes > image_.size()) refuse_section(section, "overlaps earlier ones");
      Elf_Data* data = elf_getdata(section, nullptr);
      if (data == nullptr) refuse_section(section, "is damaged");
      visit(header, data);
    }
  }

  template <class Visit>
  void for_each_symbol(Visit visit) const {
    for_each_section(SHT_SYMTAB, [&](const GElf_Shdr& header, Elf_Data* data) {
      GElf_Sym symbol;
      for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
        const char* name = elf_strptr(get(), header.sh_link, symbol.st_name);
        if (name != nullptr) visit(std::string_view(name), symbol);
      }
    });
  }

 private:
  [[noreturn]] void refuse_section(Elf_Scn* section, std::string_view cause) const {
    refuse(fmt::format("section {} {}", elf_ndxscn(section), cause));
  }

  const std::string& name_;
  std::vector<std::byte> image_;
  std::unique_ptr<Elf, decltype(&elf_end)> elf_{nullptr, elf_end};
  GElf_Ehdr header_{};
};

void check_header(const Reader& reader) {
  const GElf_Ehdr& header = reader.header();
  if (header.e_machine != EM_RISCV) reader.refuse("built for another processor than RISC-V");
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB) {
    reader.refuse("not a 64-bit little-endian file; build it with -march=rv64imfc -mabi=lp64f");
  }
  if (header.e_type != ET_EXEC) reader.refuse("not a linked executable (an object file or a library?)");
  if (!reader.holds(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr)) ||
      !reader.holds(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr))) {
    reader.refuse("the file is cut short: its header tables lie past its end");
  }
}

void check_segment(const Reader& reader, const GElf_Phdr& segment, int index) {
  if (segment.p_filesz != 0 && !reader.holds(segment.p_offset, segment.p_filesz)) {
    reader.refuse(fmt::format("the file is cut short: segment {} lies past its end", index));
  }
  if (segment.p_filesz > segment.p_memsz) {
    reader.refuse(fmt::format("segment {} is larger in the file than in memory", index));
  }
  if (segment.p_memsz > soc::kDramBytes || segment.p_paddr > soc::kDramBase + soc::kDramBytes) {
    reader.refuse(fmt::format("segment {} ({} bytes at {:#x}) does not fit the card's memory", index,
                              segment.p_memsz, segment.p_paddr));
  }
}

soc::AddressRange hull(soc::AddressRange a, soc::AddressRange b) {
  if (a.size() == 0) return b;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

bool is_loaded_section(const Reader& reader, size_t index) {
  GElf_Shdr header;
  return gelf_getshdr(elf_getscn(reader.get(), index), &header) != nullptr &&
         (header.sh_flags & SHF_ALLOC) != 0;
}

std::vector<uint64_t> find_absolute_pointers(const Reader& reader, soc::AddressRange extent) {
  std::vector<uint64_t> places;
  reader.for_each_section(SHT_RELA, [&](const GElf_Shdr& header, Elf_Data* data) {
    if (!is_loaded_section(reader, header.sh_info)) return;
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(data, i, &relocation) != nullptr; ++i) {
      if (GELF_R_TYPE(relocation.r_info) != R_RISCV_64) continue;
      const uint64_t place = relocation.r_offset;
      if (!extent.contains(place) || extent.end - place < sizeof(uint64_t)) {
        reader.refuse(fmt::format("a relocation at {:#x} lies outside the kernel", place));
      }
      places.push_back(place);
    }
  });
  return places;
}

// The card's runtime takes every program header of an odd type for a segment. It places each by its offset in
// the file, and relocates as if the lowest address lay at offset 0x1000.
LoaderVerdict judge_as_the_loader(const Reader& reader, uint64_t file_bytes, bool relocates) {
  constexpr uint64_t kAssumedOffset = 0x1000;
  std::vector<GElf_Phdr> taken;
  uint64_t room = file_bytes;
  for (int i = 0; i < reader.header().e_phnum; ++i) {
    GElf_Phdr segment;
    if (gelf_getphdr(reader.get(), i, &segment) == nullptr || segment.p_type % 2 == 0) continue;
    taken.push_back(segment);
    room += segment.p_memsz - segment.p_filesz;
  }
  const GElf_Phdr lowest = std::ranges::min(taken, {}, &GElf_Phdr::p_paddr);
  std::erase_if(taken, [](const GElf_Phdr& segment) { return segment.p_memsz == 0; });
  const uint64_t base = taken.front().p_paddr - taken.front().p_offset;
  if (relocates && lowest.p_paddr - kAssumedOffset != base) {
    return {lowest.p_type != PT_LOAD
                ? fmt::format(
                      "the card's loader takes the program header of type {:#x} for a segment at {:#x}, and "
                      "crashes as it relocates; discard its section, as with /DISCARD/ : {{ "
                      "*(.riscv.attributes) }} in the linker script",
                      lowest.p_type, lowest.p_paddr)
                : fmt::format(
                      "the card's loader relocates as if the first segment lay at offset {:#x} of the file, "
                      "and it lies at {:#x}; link it at the start of a page, without -N or -n",
                      kAssumedOffset, lowest.p_paddr - base)};
  }
  LoaderVerdict verdict;
  for (const GElf_Phdr& segment : taken) {
    const bool fits = segment.p_offset + segment.p_memsz <=
                      (room + soc::kPageBytes - 1) / soc::kPageBytes * soc::kPageBytes;
    if (segment.p_paddr - segment.p_offset == base && fits) continue;
    verdict = {
        fmt::format(
            "the card's loader places segments by their offsets in the file, and so would put the one "
            "at {:#x} {}; link the sections into one segment",
            segment.p_paddr,
            segment.p_paddr - segment.p_offset != base ? fmt::format("at {:#x}", base + segment.p_offset)
                                                       : "outside the kernel's allocation"),
        segment.p_filesz == 0};
    if (!verdict.moves_only_zeros) break;
  }
  return verdict;
}

// Where the assembler's marks say that data (true) or instructions (false) begin.
std::map<uint64_t, bool> find_data_marks(const Reader& reader) {
  std::map<uint64_t, bool> marks;
  reader.for_each_symbol([&](std::string_view name, const GElf_Sym& symbol) {
    if (name == "$d" || GELF_ST_TYPE(symbol.st_info) == STT_OBJECT) marks.emplace(symbol.st_value, true);
    if (name.starts_with("$x")) marks[symbol.st_value] = false;
  });
  return marks;
}

}  // namespace

ElfFile::ElfFile(std::string name, std::span<const std::byte> image)
    : name_(std::move(name)), image_(image.begin(), image.end()) {
  const Reader reader(name_, image_);
  check_header(reader);
  uint64_t loaded_bytes = 0;
  for (int i = 0; i < reader.header().e_phnum; ++i) {
    GElf_Phdr segment;
    if (gelf_getphdr(reader.get(), i, &segment) == nullptr)
      reader.refuse(fmt::format("the header of segment {} is damaged", i));
    if (segment.p_type != PT_LOAD || segment.p_memsz == 0) continue;
    check_segment(reader, segment, i);
    segments_.push_back(
        {segment.p_paddr, segment.p_memsz, segment.p_filesz != 0 ? segment.p_offset : 0, segment.p_filesz});
    extent_ = hull(extent_, {segment.p_paddr, segment.p_paddr + segment.p_memsz});
    loaded_bytes += segment.p_memsz;
    if (loaded_bytes > extent_.size() + kMaxFileBytes) {
      reader.refuse(fmt::format("segment {} overlaps earlier ones", i));
    }
    // The chip decodes all of `code`, so a large .bss that shares the segment must stay out of it.
    if ((segment.p_flags & PF_X) != 0 && segment.p_filesz != 0) {
      code_ = hull(code_, {segment.p_paddr, segment.p_paddr + segment.p_filesz});
    }
  }
  if (code_.size() == 0) reader.refuse("the file holds no code");
  if (code_.size() > isa::Program::kMaxBytes) {
    reader.refuse(fmt::format("its code reaches from {:#x} to {:#x}; the limit is {} MiB", code_.begin,
                              code_.end, isa::Program::kMaxBytes >> 20));
  }
  if (extent_.size() > soc::kDramBytes) {
    reader.refuse(fmt::format("its segments reach from {:#x} to {:#x}, further than the card's memory",
                              extent_.begin, extent_.end));
  }
  entry_ = reader.header().e_entry;
  if (!code_.contains(entry_) || entry_ % 2 != 0) {
    reader.refuse(fmt::format("the entry point {:#x} is not an instruction of its code", entry_));
  }
  absolute_pointers_ = find_absolute_pointers(reader, extent_);
  loader_verdict_ = judge_as_the_loader(reader, image_.size(), !absolute_pointers_.empty());
}

void ElfFile::require_loadable() const {
  if (!loader_verdict_.fault.empty())
    throw std::invalid_argument(fmt::format("{}: {}", name_, loader_verdict_.fault));
}

ElfFile ElfFile::read(const std::filesystem::path& path) {
  const std::string contents = read_file(path, kMaxFileBytes);
  return {path.string(), std::as_bytes(std::span(contents))};
}

std::optional<uint64_t> ElfFile::find_symbol(std::string_view name) const {
  const Reader reader(name_, image_);
  std::optional<uint64_t> address;
  reader.for_each_symbol([&](std::string_view candidate, const GElf_Sym& symbol) {
    if (!address && candidate == name) address = symbol.st_value;
  });
  return address;
}

uint64_t ElfFile::symbol(std::string_view name) const {
  const std::optional<uint64_t> address = find_symbol(name);
  if (!address) throw std::out_of_range(fmt::format("{}: no symbol '{}'", name_, name));
  return *address;
}

std::vector<ElfFile::Symbol> ElfFile::symbols() const {
  const Reader reader(name_, image_);
  std::vector<Symbol> all;
  reader.for_each_symbol([&](std::string_view name, const GElf_Sym& symbol) {
    const bool is_marker = symbol.st_size == 0 && name.find_first_of("_$.") == 0;
    if (!name.empty() && !is_marker && extent_.contains(symbol.st_value))
      all.push_back({std::string(name), symbol.st_value, symbol.st_size});
  });
  std::ranges::stable_sort(all, {}, &Symbol::address);
  all.erase(std::unique(all.begin(), all.end(),
                        [](const Symbol& a, const Symbol& b) { return a.address == b.address; }),
            all.end());
  return all;
}

std::optional<std::string> ElfFile::source_line(uint64_t address) const {
  const Reader reader(name_, image_);
  const auto dwarf = reader.debugging_information();
  const std::optional<SourceLine> line = find_line(dwarf.get(), address);
  return line ? std::optional(fmt::format("{}:{}", line->file, line->number)) : std::nullopt;
}

std::optional<std::filesystem::path> ElfFile::source_file(std::string_view function) const {
  const Reader reader(name_, image_);
  const auto dwarf = reader.debugging_information();
  Dwarf_CU* unit = nullptr;
  Dwarf_Die root;
  while (dwarf && dwarf_get_units(dwarf.get(), unit, &unit, nullptr, nullptr, &root, nullptr) == 0) {
    Dwarf_Die child;
    for (int end = dwarf_child(&root, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
      const char* name = dwarf_diename(&child);
      if (name == nullptr || name != function || dwarf_hasattr(&child, DW_AT_declaration) != 0) continue;
      const char* file = dwarf_decl_file(&child);
      if (file == nullptr) file = dwarf_diename(&root);  // an assembler names only the unit
      if (file != nullptr) return file;
    }
  }
  return std::nullopt;
}

std::string ElfFile::compiler() const {
  const Reader reader(name_, image_);
  std::set<std::string_view> signatures;
  reader.for_each_section(SHT_PROGBITS, [&](const GElf_Shdr& header, Elf_Data* data) {
    if (reader.section_name(header) != ".comment") return;
    for (std::string_view text(static_cast<const char*>(data->d_buf), data->d_size); !text.empty();) {
      const std::string_view signature = text.substr(0, text.find('\0'));
      const auto is_printable = [](char letter) { return letter >= ' ' && letter <= '~'; };
      if (!signature.empty() && std::ranges::all_of(signature, is_printable)) signatures.insert(signature);
      text.remove_prefix(std::min(text.size(), signature.size() + 1));
    }
  });
  return signatures.empty() ? "unknown" : fmt::format("{}", fmt::join(signatures, "; "));
}

std::vector<std::pair<uint64_t, std::span<const std::byte>>> ElfFile::instruction_runs() const {
  const Reader reader(name_, image_);
  const std::map<uint64_t, bool> marks = find_data_marks(reader);
  std::vector<std::pair<uint64_t, std::span<const std::byte>>> runs;
  reader.for_each_section(SHT_PROGBITS, [&](const GElf_Shdr& header, Elf_Data* /*data*/) {
    if ((header.sh_flags & SHF_EXECINSTR) == 0 || !reader.holds(header.sh_offset, header.sh_size)) return;
    for (uint64_t at = 0; at < header.sh_size;) {
      const uint64_t address = header.sh_addr + at;
      const auto next = marks.upper_bound(address);
      const uint64_t size = std::min(header.sh_size - at, next == marks.end() ? ~0UL : next->first - address);
      const auto mark = marks.find(address);
      if (mark == marks.end() || !mark->second) {
        runs.emplace_back(address, image().subspan(header.sh_offset + at, size));
      }
      at += size;
    }
  });
  return runs;
}

}  // namespace etsim::runtime
