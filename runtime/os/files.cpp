#include "runtime/os/files.hpp"

#include <fmt/core.h>

#include <array>
#include <boost/interprocess/file_mapping.hpp>
#include <boost/interprocess/mapped_region.hpp>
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

  const auto check_size = [&](uint64_t size) {
    if (size <= max_bytes) return;
    throw std::invalid_argument(
        fmt::format("{}: larger than the limit of {} MiB for such a file", path.string(), max_bytes >> 20));
  };
  std::error_code no_size;
  const uint64_t size = std::filesystem::file_size(path, no_size);
  if (!no_size) check_size(size);

  std::string contents;
  std::array<char, 65536> chunk{};
  try {
    if (!no_size) contents.reserve(size);
    while (const size_t count = std::fread(chunk.data(), 1, chunk.size(), file.get())) {
      check_size(contents.size() + count);  // a pipe has no size to ask for
      contents.append(chunk.data(), count);
    }
  } catch (const std::bad_alloc&) {
    throw std::invalid_argument(fmt::format("{}: too large for the host's memory", path.string()));
  }
  if (std::ferror(file.get()) != 0) throw unreadable();
  return contents;
}

MappedFile::MappedFile(const std::filesystem::path& path) {
  namespace ipc = boost::interprocess;
  std::error_code error;
  const uint64_t size = std::filesystem::file_size(path, error);
  if (error) throw std::invalid_argument(fmt::format("{}: cannot read: {}", path.string(), error.message()));
  if (size == 0) return;
  try {
    const auto region =
        std::make_shared<ipc::mapped_region>(ipc::file_mapping(path.c_str(), ipc::read_only), ipc::read_only);
    bytes_ = {static_cast<const std::byte*>(region->get_address()), region->get_size()};
    region_ = region;
  } catch (const ipc::interprocess_exception& problem) {
    throw std::invalid_argument(fmt::format("{}: cannot read: {}", path.string(), problem.what()));
  }
}

}  // namespace etsim::runtime
