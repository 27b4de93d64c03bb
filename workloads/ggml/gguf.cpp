#include "workloads/ggml/gguf.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <stdexcept>

#include "runtime/os/hash.hpp"
#include "workloads/ggml/ggml_numbers.hpp"

namespace etsim::workloads {
namespace {

constexpr uint32_t kUint16 = 2;
constexpr uint32_t kUint32 = 4;
constexpr uint32_t kString = 8;
constexpr uint32_t kArray = 9;
constexpr std::array<uint64_t, 13> kValueBytes{1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
constexpr uint64_t kMostStrings = 1 << 24;

class Cursor {
 public:
  Cursor(const std::string& name, std::span<const std::byte> bytes) : name_(name), bytes_(bytes) {}

  size_t position() const { return at_; }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw std::invalid_argument(fmt::format("{}: byte {}: {}", name_, at_, cause));
  }

  std::span<const std::byte> take(uint64_t count, uint64_t size = 1) {
    if (count > (bytes_.size() - at_) / size) refuse("the file is cut short");
    at_ += count * size;
    return bytes_.subspan(at_ - count * size, count * size);
  }

  template <class Number>
  Number read() {
    Number number{};
    std::memcpy(&number, take(sizeof number).data(), sizeof number);
    return number;
  }

  uint64_t count(uint64_t most, std::string_view what) {
    const auto number = read<uint64_t>();
    if (number > most) refuse(fmt::format("{} {}; the limit is {}", number, what, most));
    return number;
  }

  std::string_view text() {
    const std::span<const std::byte> letters = take(read<uint64_t>());
    return {reinterpret_cast<const char*>(letters.data()), letters.size()};
  }

  void skip_values(uint32_t type, uint64_t count) {
    if (type >= kValueBytes.size() || type == kArray)
      refuse(fmt::format("a value of type {} cannot stand here", type));
    if (type != kString) {
      take(count, kValueBytes[type]);
      return;
    }
    if (count > kMostStrings) refuse(fmt::format("{} strings; the limit is {}", count, kMostStrings));
    for (uint64_t i = 0; i < count; ++i) text();
  }

 private:
  const std::string& name_;
  std::span<const std::byte> bytes_;
  size_t at_ = 0;
};

void check_header(Cursor& cursor, std::span<const std::byte> bytes) {
  if (bytes.empty()) cursor.refuse("the file is empty");
  if (bytes.size() < 4 || std::memcmp(bytes.data(), "GGUF", 4) != 0) cursor.refuse("not a GGUF file");
  cursor.take(4);
  const auto version = cursor.read<uint32_t>();
  if (version != 2 && version != 3) {
    cursor.refuse(fmt::format("GGUF version {}; etsim reads versions 2 and 3, little-endian", version));
  }
}

// The keys that the tensors' places depend on.
struct Keys {
  uint32_t alignment = 32;
  uint16_t part = 0;
  uint16_t parts = 1;
};

Keys read_keys(Cursor& cursor, uint64_t keys) {
  Keys read;
  for (uint64_t i = 0; i < keys; ++i) {
    const std::string_view key = cursor.text();
    const auto type = cursor.read<uint32_t>();
    if (key == "general.alignment") {
      read.alignment = type == kUint32 ? cursor.read<uint32_t>() : 0;
      if (!std::has_single_bit(read.alignment))
        cursor.refuse("general.alignment is not a power of two in 32 bits");
    } else if ((key == "split.no" || key == "split.count") && type == kUint16) {
      (key == "split.no" ? read.part : read.parts) = cursor.read<uint16_t>();
    } else if (type == kArray) {
      const auto element_type = cursor.read<uint32_t>();
      cursor.skip_values(element_type, cursor.read<uint64_t>());
    } else {
      cursor.skip_values(type, 1);
    }
  }
  return read;
}

}  // namespace

GgufFile::GgufFile(const std::filesystem::path& path) : name_(path.string()) {
  const uint64_t parts = add_part(path);
  const auto ending = [parts](uint64_t part) { return fmt::format("-{:05}-of-{:05}.gguf", part, parts); };
  for (uint64_t part = 2; part <= parts; ++part) {
    if (!name_.ends_with(ending(1))) {
      throw std::invalid_argument(fmt::format("{}: the model has {} parts, so this one's name must end in {}",
                                              name_, parts, ending(1)));
    }
    add_part(name_.substr(0, name_.size() - ending(1).size()) + ending(part));
  }
}

std::string GgufFile::sha256() const {
  std::string hashes;
  for (const runtime::MappedFile& file : files_) hashes += runtime::sha256(file.bytes());
  return files_.size() == 1 ? hashes : runtime::sha256(hashes);
}

uint64_t GgufFile::add_part(const std::filesystem::path& path) {
  constexpr size_t kMaxNameBytes = 64;
  const std::span<const std::byte> bytes = files_.emplace_back(paths_.emplace_back(path)).bytes();
  Cursor cursor(path.native(), bytes);
  check_header(cursor, bytes);
  const uint64_t tensors = cursor.count(kMaxEntries, "tensors");
  const auto [alignment, part, parts] = read_keys(cursor, cursor.count(kMaxEntries, "keys"));
  if (part != data_.size()) {
    cursor.refuse(
        fmt::format("it is part {} of {}, where part {} is needed", part + 1, parts, data_.size() + 1));
  }
  for (uint64_t i = 0; i < tensors; ++i) {
    const std::string_view name = cursor.text();
    if (name.size() > kMaxNameBytes)
      cursor.refuse(fmt::format("tensor {} has a name of {} bytes", i, name.size()));
    const auto dimensions = cursor.read<uint32_t>();
    if (dimensions > kernels::kDimensions)
      cursor.refuse(fmt::format("tensor {} has {} dimensions", i, dimensions));
    Entry entry{.part = part};
    for (uint32_t d = 0; d < dimensions; ++d) entry.ne[d] = cursor.read<int64_t>();
    entry.type = cursor.read<uint32_t>();
    entry.offset = cursor.read<uint64_t>();
    if (!tensors_.emplace(name, entry).second)
      cursor.refuse(fmt::format("tensor {} has an earlier one's name", i));
  }
  const uint64_t start = (cursor.position() + alignment - 1) / alignment * alignment;
  data_.push_back(bytes.subspan(std::min<uint64_t>(start, bytes.size())));
  return parts;
}

std::span<const std::byte> GgufFile::contents(const runtime::Tensor& tensor) const {
  const auto refusal = [&](std::string_view cause) {
    return std::invalid_argument(fmt::format("{}: tensor '{}': {}", name_, tensor.name, cause));
  };
  if (!holds(tensor.name)) throw refusal("the file has none of that name");
  const Entry& entry = tensors_.at(tensor.name);
  if (entry.type != static_cast<uint32_t>(tensor.type) || entry.ne != tensor.ne || !tensor.is_contiguous()) {
    throw refusal(fmt::format("the file has {} {}, and the trace {} {}{}", ggml_type_name(entry.type),
                              entry.ne, runtime::type_name(tensor.type), tensor.ne,
                              tensor.is_contiguous() ? "" : " with gaps"));
  }
  const std::span<const std::byte> data = data_[entry.part];
  if (entry.offset > data.size() || tensor.bytes() > data.size() - entry.offset) {
    throw refusal(entry.part == 0 ? "the file is cut short" : paths_[entry.part].string() + " is cut short");
  }
  return data.subspan(entry.offset, tensor.bytes());
}

}  // namespace etsim::workloads
