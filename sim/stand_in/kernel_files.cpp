#include "sim/stand_in/kernel_files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <boost/json/value.hpp>
#include <cstdlib>
#include <set>

#include "runtime/os/files.hpp"
#include "sim/result/launch_summary.hpp"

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

const runtime::ElfFile& KernelFiles::add(std::span<const std::byte> image) {
  const auto is_same = [&](const File& file) { return std::ranges::equal(file.elf.image(), image); };
  const auto known = std::ranges::find_if(files_, is_same);
  if (known != files_.end()) return known->elf;

  const runtime::ElfFile unnamed("the kernel", image);
  const std::optional<fs::path> file = find_in_override_folder(image);
  const fs::path named_after = file ? *file : unnamed.source_file("entry_point").value_or("kernel");
  files_.push_back({{unused_name(named_after.stem()), image}, file ? file->string() : "program"});
  return files_.back().elf;
}

std::string KernelFiles::unused_name(const std::string& wanted) const {
  std::string name = wanted;
  const auto has_it = [&](const File& file) { return file.elf.name() == name; };
  for (int copy = 2; std::ranges::any_of(files_, has_it); ++copy) name = fmt::format("{}-{}", wanted, copy);
  return name;
}

boost::json::array KernelFiles::to_json() const {
  boost::json::array list;
  for (const auto& [elf, origin] : files_) list.push_back(kernel_file_json(elf.name(), origin, elf));
  return list;
}

}  // namespace etsim::sim::stand_in
