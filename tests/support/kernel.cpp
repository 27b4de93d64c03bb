#include "tests/support/kernel.hpp"

#include <fstream>
#include <utility>

#include "runtime/assembler.hpp"
#include "runtime/os/process.hpp"

namespace etsim::test {
namespace {

constexpr std::string_view kPrologue = R"(
    .option norelax
    .macro  return_register register
    mv      a1, \register
    li      a2, 0
    li      a0, 8
    ecall
    .endm
    .macro  return value
    li      a1, \value
    return_register a1
    .endm
    .text
    .globl  _start
_start:
#line 1
)";

constexpr std::string_view kEpilogue = "\n.text\nreturn 0\n";

}  // namespace

std::filesystem::path source_path(std::string_view relative) {
  return std::filesystem::path(ETSIM_SOURCE_DIR) / relative;
}

std::filesystem::path write_file(const std::filesystem::path& path, std::string_view contents) {
  std::ofstream file;
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.open(path, std::ios::binary);
  file << contents;
  file.close();
  return path;
}

std::string kernel_source(std::string_view body) {
  std::string text = ".include \"" ETSIM_ISA_MACROS "\"";
  return text.append(kPrologue).append(body).append(kEpilogue);
}

runtime::ElfFile assemble_text(std::string_view body, const std::vector<std::string>& options) {
  const runtime::TemporaryFolder folder;
  return runtime::assemble(write_file(folder.path() / "kernel.S", kernel_source(body)), options);
}

Bench::Bench(runtime::ElfFile elf, const soc::Config& config, unsigned threads)
    : elf_(std::move(elf)), device_(config, threads), kernel_(device_.load_at_link_address(elf_)) {}

Bench::Bench(std::string_view body, const soc::Config& config, unsigned threads)
    : Bench(assemble_text(body), config, threads) {}

runtime::LaunchReport Bench::run(const runtime::LaunchOptions& options) {
  return device_.launch(kernel_, {}, options);
}

std::byte* Bench::element(std::string_view label, size_t index, size_t size) {
  return device_.bytes(elf_.symbol(label) + index * size, size).data();
}

}  // namespace etsim::test
