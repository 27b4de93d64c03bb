#include "runtime/os/entry_cache.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <random>
#include <stdexcept>
#include <utility>
#include <vector>

#include "runtime/os/files.hpp"

namespace etsim::runtime {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kEntryEnding = ".launch";
constexpr uint64_t kShares = 8;

// Even the smallest file takes a block of the disk.
uint64_t on_disk(uint64_t bytes) { return (bytes + 4095) / 4096 * 4096; }

Digest checksum_of(const Digest& key, std::string_view bytes) { return Facts(key, bytes).digest(); }

}  // namespace

fs::path EntryCache::path_of(const Digest& key) const {
  return folder_ / fmt::format("{:016x}{}", fmt::join(key, ""), kEntryEnding);
}

std::optional<std::string> EntryCache::find(const Digest& key) const {
  const fs::path path = path_of(key);
  std::string bytes;
  try {
    bytes = read_file(path, most_bytes_);
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
  Digest checksum{};
  if (bytes.size() < sizeof checksum) return std::nullopt;
  std::memcpy(checksum.data(), &bytes[bytes.size() - sizeof checksum], sizeof checksum);
  bytes.resize(bytes.size() - sizeof checksum);
  if (checksum != checksum_of(key, bytes)) return std::nullopt;
  std::error_code ignored;  // another process may evict it at any moment
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  return bytes;
}

void EntryCache::make_room() {
  if (!fs::exists(folder_ / ".gitignore")) {
    fs::create_directories(folder_);
    std::ofstream(folder_ / ".gitignore") << "/.gitignore\n/*" << kEntryEnding << '\n';
  }
  std::vector<std::tuple<fs::file_time_type, uint64_t, fs::path>> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    std::error_code gone;
    const uint64_t bytes = entry.file_size(gone);
    if (!gone && entry.path().extension() == kEntryEnding)
      entries.emplace_back(entry.last_write_time(gone), on_disk(bytes), entry.path());
  }
  std::ranges::sort(entries, std::greater{});
  room_ = most_bytes_ / kShares;
  uint64_t held = room_;
  for (const auto& [time, bytes, path] : entries) {
    std::error_code gone;
    if ((held += bytes) > most_bytes_) fs::remove(path, gone);
  }
}

void EntryCache::keep(const Digest& key, std::string_view bytes) {
  const uint64_t size = on_disk(bytes.size() + sizeof(Digest));
  if (!warn_ || size > most_bytes_ / kShares) return;
  // What a killed process leaves under this name is evicted like any entry.
  const fs::path partial = path_of(Facts(key, std::random_device()()).digest());
  try {
    if (size > room_) make_room();
    room_ -= size;
    const Digest checksum = checksum_of(key, bytes);
    std::ofstream file(partial, std::ios::binary);
    (file << bytes).write(reinterpret_cast<const char*>(checksum.data()), sizeof checksum);
    file.close();
    if (!file) throw std::system_error(errno, std::generic_category());
    std::error_code evicted;
    fs::last_write_time(partial, fs::file_time_type::clock::now(), evicted);
    fs::rename(partial, path_of(key), evicted);
  } catch (const std::system_error& error) {
    std::error_code absent;
    fs::remove(partial, absent);
    std::exchange(warn_,
                  nullptr)(fmt::format("cannot write to {}: {}", folder_.string(), error.code().message()));
  }
}

}  // namespace etsim::runtime
