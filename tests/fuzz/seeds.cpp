#include "tests/fuzz/seeds.hpp"

#include <filesystem>
#include <set>

#include "kernels/catalogue.hpp"
#include "runtime/assembler.hpp"
#include "runtime/os/files.hpp"
#include "tests/fuzz/guest_program.hpp"
#include "tests/fuzz/launch_header.hpp"
#include "tests/support/kernel.hpp"

namespace etsim::fuzz {
namespace {

namespace fs = std::filesystem;

std::string text_of(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

std::set<fs::path> files_in(std::string_view folder, std::string_view extension) {
  std::set<fs::path> files;
  for (const fs::directory_entry& file : fs::directory_iterator(test::source_path(folder))) {
    if (file.path().extension() == extension) files.insert(file.path());
  }
  return files;
}

}  // namespace

Seeds elf_seeds() {
  Seeds seeds;
  for (const kernels::Kernel kernel : {kernels::Kernel::unary, kernels::Kernel::get_rows_unsplit}) {
    seeds.emplace(kernels::kernel_name(kernel), text_of(kernels::kernel_elf(kernel)));
  }
  const std::string body =
      "entry_point: ld a1, pointer\n .data\n pointer: .dword zeros\n .bss\n zeros: .zero 4096";
  seeds["pointers"] = text_of(test::assemble_text(body, {"-g", "-Wl,--emit-relocs,--nmagic"}).image());
  seeds["compressed"] = text_of(test::assemble_text(body, {"-gdwarf-4", "-gz", "-Wl,--nmagic"}).image());
  seeds["stripped"] = text_of(test::assemble_text(body, {"-s", "-Wl,--nmagic"}).image());
  return seeds;
}

Seeds trace_seeds() {
  std::set<fs::path> files = files_in("traces", ".json");
  for (const char* file : {"tiny-llama.json", "operations.txt", "version-1/every-key.json"}) {
    files.insert(test::source_path("tests/data") / file);
  }
  Seeds seeds;
  for (const fs::path& file : files) seeds[file.filename()] = runtime::read_file(file, 1 << 20);
  return seeds;
}

Seeds recording_seeds() {
  return {
      {"version-1", runtime::read_file(test::source_path("tests/data/version-1/recording.rec"), 1 << 20)}};
}

Seeds gdb_seeds() {
  return {{"look",
           "qSupported\n?\nqXfer:features:read:target.xml:0,fff\nqXfer:threads:read::0,20\nHg2\ng\np44\nqC\n"
           "qOffsets\nT3\nm8005801000,80\nqRcmd,6c696e652030783830303538303130303\n!-\nD"},
          {"run",
           "Z0,8005801008,4\nc\nz0,8005801008,4\nvCont;s:1\nvCont;s:1\nZ2,8000000000,ffffffff\nvCont;s:2;"
           "c\nc\nc\ns\nk"}};
}

Seeds execution_seeds() {
  Seeds seeds;
  for (const fs::path& source : files_in("tests/data/hazards", ".S")) {
    const runtime::ElfFile elf = runtime::assemble(source);
    const runtime::ElfFile::Segment& text = elf.segments().front();
    const uint64_t skipped = elf.entry() - text.address;
    const std::string code =
        text_of(elf.image().subspan(text.file_offset + skipped, text.file_size - skipped));
    for (const uint8_t mode : {LaunchHeader::kUntimed, LaunchHeader::kChecked}) {
      const LaunchHeader header{.mode = mode, .shires = 3, .minions = 3};  // two of each
      seeds[source.stem().string() + std::to_string(mode)] =
          text_of(std::as_bytes(std::span(&header, 1))) + code;
    }
  }
  constexpr uint32_t kPrograms = 200;
  for (uint32_t seed = 0; seed < kPrograms; ++seed)
    seeds["random" + std::to_string(seed)] = text_of(guest_program(seed));
  return seeds;
}

}  // namespace etsim::fuzz
