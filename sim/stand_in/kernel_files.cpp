#include "sim/stand_in/kernel_files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "runtime/os/files.hpp"

namespace etsim::sim::stand_in {
namespace fs = std::filesystem;
namespace {

// llama.cpp prefers this folder's files to its embedded kernels, and says little when one is missing.
std::optional<fs::path> find_in_override_folder(std::span<const std::byte> image) {
  const char* folder = std::getenv("GGML_ET_KERNELS_PATH");
  if (folder == nullptr) return std::nullopt;
  std::set<fs::path> matches;
  std::error_code unreadable;
  for (const fs::directory_entry& file : fs::directory_iterator(folder, unreadable)) {
    const fs::path& path = file.path();
    if (path.extension() != ".elf" || file.file_size(unreadable) != image.size()) continue;
    if (access(path.c_str(), R_OK) == 0 && std::ranges::equal(runtime::MappedFile(path).bytes(), image)) {
      matches.insert(path);
    }
  }
  return matches.empty() ? std::nullopt : std::optional(*matches.begin());
}

}  // namespace

std::shared_ptr<const runtime::KernelFile> KernelFiles::add(std::span<const std::byte> image) {
  const auto is_same = [&](const auto& file) { return std::ranges::equal(file->elf.image(), image); };
  const auto known = std::ranges::find_if(files_, is_same);
  if (known != files_.end()) return *known;

  const runtime::ElfFile unnamed("the kernel", image);
  const std::optional<fs::path> file = find_in_override_folder(image);
  const fs::path named_after = file ? *file : unnamed.source_file("entry_point").value_or("kernel");
  const std::string name = unused_name(named_after.stem());
  return files_.emplace_back(std::make_shared<runtime::KernelFile>(
      runtime::KernelFile{name, {name, image}, file ? file->string() : "program"}));
}

std::string KernelFiles::unused_name(const std::string& wanted) const {
  std::string name = wanted;
  const auto has_it = [&](const auto& file) { return file->name == name; };
  for (int copy = 2; std::ranges::any_of(files_, has_it); ++copy) name = fmt::format("{}-{}", wanted, copy);
  return name;
}

}  // namespace etsim::sim::stand_in
