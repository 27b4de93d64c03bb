#include "runtime/code_map.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fmt/format.h>
#include <gelf.h>

#include <algorithm>
#include <cstring>

#include "runtime/line_table.hpp"
#include "runtime/os/hash.hpp"
#include "soc/isa/instruction.hpp"

namespace etsim::runtime {
namespace {

std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, '?');
  return text;
}

// Template arguments can run to hundreds of characters, and the place in the code tells instances apart.
std::string function_name(const char* full_name) {
  const std::string name = printable(full_name != nullptr ? full_name : std::string(kUnknownName));
  if (name.starts_with("operator()")) return "operator()";
  return name.starts_with("operator") ? name : name.substr(0, name.find('<'));
}

std::string call_of(Dwarf_Die& function) {
  Dwarf_Attribute attribute;
  Dwarf_Word file = 0;
  Dwarf_Word line = 0;
  Dwarf_Die unit;
  Dwarf_Files* files = nullptr;
  if (dwarf_formudata(dwarf_attr(&function, DW_AT_call_file, &attribute), &file) != 0 ||
      dwarf_formudata(dwarf_attr(&function, DW_AT_call_line, &attribute), &line) != 0 ||
      dwarf_getsrcfiles(dwarf_diecu(&function, &unit, nullptr, nullptr), &files, nullptr) != 0)
    return "";
  const char* name = dwarf_filesrc(files, file, nullptr, nullptr);
  return name != nullptr ? fmt::format("{}:{}", printable(source_path(unit, name)), line) : "";
}

}  // namespace

struct CodeMap::Tables {
  struct Function {
    soc::AddressRange range;
    std::string name;
    std::string call;  // the line at which it was inlined
  };

  explicit Tables(const ElfFile& file);
  void read_symbols(soc::AddressRange loaded);
  void read_functions(Dwarf_Die& parent, unsigned depth);
  void locate(uint64_t address, CodePlace& place) const;

  std::vector<std::byte> image;  // libelf wants bytes that it may write
  std::unique_ptr<Elf, decltype(&elf_end)> elf;
  std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf;
  std::map<uint64_t, std::string> symbols;
  std::vector<Function> functions;  // each before those that are inlined into it
};

CodeMap::Tables::Tables(const ElfFile& file)
    : image(file.image().begin(), file.image().end()),
      elf(elf_memory(reinterpret_cast<char*>(image.data()), image.size()), elf_end),
      dwarf(dwarf_begin_elf(elf.get(), DWARF_C_READ, nullptr), dwarf_end) {
  read_symbols(file.extent());
  Dwarf_CU* unit = nullptr;
  Dwarf_Die root;
  while (dwarf && dwarf_get_units(dwarf.get(), unit, &unit, nullptr, nullptr, &root, nullptr) == 0) {
    read_functions(root, 0);
  }
}

void CodeMap::Tables::read_symbols(soc::AddressRange loaded) {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_SYMTAB) continue;
    Elf_Data* data = elf_getdata(section, nullptr);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
      const char* text = elf_strptr(elf.get(), header.sh_link, symbol.st_name);
      const std::string name = text != nullptr ? text : "";
      const bool assemblers_own = name.empty() || name.starts_with('$') || name.starts_with(".L");
      if (assemblers_own || !loaded.contains(symbol.st_value)) continue;
      if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC) symbols.erase(symbol.st_value);
      symbols.emplace(symbol.st_value, printable(name));
    }
  }
}

void CodeMap::Tables::read_functions(Dwarf_Die& parent, unsigned depth) {
  constexpr unsigned kDeepest = 256;  // a damaged file must not exhaust the stack
  Dwarf_Die entry;
  if (depth == kDeepest || dwarf_child(&parent, &entry) != 0) return;
  do {
    const int tag = dwarf_tag(&entry);
    if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) {
      Dwarf_Addr base = 0;
      Dwarf_Addr begin = 0;
      Dwarf_Addr end = 0;
      for (ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &begin, &end)) > 0;) {
        functions.push_back({{begin, end}, function_name(dwarf_diename(&entry)), call_of(entry)});
      }
    }
    read_functions(entry, depth + 1);
  } while (dwarf_siblingof(&entry, &entry) == 0);
}

void CodeMap::Tables::locate(uint64_t address, CodePlace& place) const {
  for (const Function& function : functions) {
    if (!function.range.contains(address)) continue;
    place.functions.push_back(function.name);
    if (!function.call.empty()) place.callers.insert(place.callers.begin(), function.call);
  }
  if (place.functions.empty()) {
    const auto after = symbols.upper_bound(address);
    place.functions.emplace_back(after == symbols.begin() ? kUnknownName : std::prev(after)->second);
  }
  if (const std::optional<SourceLine> line = find_line(dwarf.get(), address)) {
    place.file = printable(line->file);
    place.line = line->number;
  }
}

std::string with_callers(const std::string& source, const std::vector<std::string>& callers) {
  return callers.empty() ? source : fmt::format("{}, inlined at {}", source, fmt::join(callers, ", at "));
}

std::string CodePlace::caller_elsewhere() const {
  const auto found = std::ranges::find_if(
      callers, [&](const std::string& caller) { return !caller.starts_with(file + ':'); });
  return found != callers.end() ? *found : callers.empty() ? "" : callers.back();
}

std::string CodePlace::source() const { return fmt::format("{}:{}", file, line); }

CodeMap::CodeMap(ElfFile elf)
    : elf_(std::move(elf)), kernel_(printable(elf_.name())), tables_(std::make_unique<Tables>(elf_)) {}

CodeMap::~CodeMap() = default;

const CodePlace& CodeMap::at(uint64_t link_address) const {
  const auto [entry, is_new] = places_.try_emplace(link_address);
  if (is_new) {
    entry->second.instruction = instruction_at(link_address);
    tables_->locate(link_address, entry->second);
  }
  return entry->second;
}

std::string CodeMap::names_sha256() const {
  std::string text;
  const auto add = [&](uint64_t address, uint64_t number, std::string_view name) {
    text += fmt::format("{} {} {}\n", address, number, name);
  };
  for (const auto& [address, name] : tables_->symbols) add(address, 0, name);
  for (const auto& [range, name, call] : tables_->functions) add(range.begin, range.end, name + call);
  for (uint64_t address = elf_.code().begin; tables_->dwarf && address < elf_.code().end; address += 2) {
    if (const auto line = find_line(tables_->dwarf.get(), address)) add(address, line->number, line->file);
  }
  return sha256(text);
}

std::string CodeMap::instruction_at(uint64_t address) const {
  for (const ElfFile::Segment& segment : elf_.segments()) {
    const uint64_t offset = address - segment.address;
    if (offset >= segment.file_size) continue;
    uint32_t word = 0;
    std::memcpy(&word, &elf_.image()[segment.file_offset + offset],
                std::min<uint64_t>(sizeof word, segment.file_size - offset));
    return isa::disassemble(word, address);
  }
  return "(outside the kernel)";
}

}  // namespace etsim::runtime
