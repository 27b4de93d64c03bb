#include "runtime/files.hpp"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <stdexcept>

namespace etsim::runtime {

std::string read_file(const std::filesystem::path& path, uint64_t max_bytes) {
  const auto unreadable = [&] {
    return std::invalid_argument(fmt::format("{}: cannot read: {}", path.string(), std::strerror(errno)));
  };
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file) throw unreadable();

  // A pipe has no size to ask for, so the limit is applied while reading.
  std::string contents;
  std::array<char, 65536> chunk{};
  while (const size_t count = std::fread(chunk.data(), 1, chunk.size(), file.get())) {
    if (contents.size() + count > max_bytes) {
      throw std::invalid_argument(
          fmt::format("{}: larger than the limit of {} MiB for such a file", path.string(), max_bytes >> 20));
    }
    contents.append(chunk.data(), count);
  }
  if (std::ferror(file.get()) != 0) throw unreadable();
  return contents;
}

}  // namespace etsim::runtime
