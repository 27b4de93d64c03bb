// From a kernel's addresses to its instructions, functions and source lines.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtime/elf_file.hpp"

namespace etsim::runtime {

inline constexpr std::string_view kUnknownName = "???";  // as callgrind spells it

// "FILE:LINE, inlined at FILE:LINE"
std::string with_callers(const std::string& source, const std::vector<std::string>& callers);

struct CodePlace {
  std::string instruction;
  std::vector<std::string> functions;  // never empty: the real function, then those inlined into it
  std::string file{kUnknownName};
  int line = 0;
  std::vector<std::string> callers = {};  // the lines at which it was inlined, from the innermost outwards

  std::string source() const;  // "file:line"
  // The innermost caller in another file, which says more than a helper's own line; or nothing.
  std::string caller_elsewhere() const;
  std::string lines() const { return with_callers(source(), callers); }
};

// Without debugging information, a function is the nearest symbol and the line is unknown.
// Names are reduced to printable ASCII, since they go to terminals and into files of lines.
class CodeMap {
 public:
  explicit CodeMap(ElfFile elf);
  ~CodeMap();
  CodeMap(const CodeMap&) = delete;
  CodeMap& operator=(const CodeMap&) = delete;

  const std::string& kernel() const { return kernel_; }
  const CodePlace& at(uint64_t link_address) const;

  // Of all that a finding or a profile may quote: symbols, functions and source lines.
  std::string names_sha256() const;

 private:
  struct Tables;

  std::string instruction_at(uint64_t address) const;

  ElfFile elf_;
  std::string kernel_;
  std::unique_ptr<Tables> tables_;
  mutable std::map<uint64_t, CodePlace> places_;
};

}  // namespace etsim::runtime
