#include "sim/run/npy.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string.hpp>

#include "sim/options/options.hpp"
#include "soc/isa/bytes.hpp"

namespace etsim::sim {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

struct NpyType {
  std::string_view name;
  std::string_view description;
  uint32_t bytes;
};

constexpr auto kNpyTypes = std::to_array<NpyType>({{"F32", "<f4", 4},
                                                   {"F16", "<f2", 2},
                                                   {"F64", "<f8", 8},
                                                   {"I8", "|i1", 1},
                                                   {"I16", "<i2", 2},
                                                   {"I32", "<i4", 4},
                                                   {"I64", "<i8", 8},
                                                   {"U8", "|u1", 1},
                                                   {"U16", "<u2", 2},
                                                   {"U32", "<u4", 4},
                                                   {"U64", "<u8", 8}});

// What follows the key, between these two letters.
std::string_view value_of(std::string_view header, std::string_view key, char open, char close) {
  const size_t found = header.find(key);
  const size_t start = found != std::string_view::npos ? header.find(open, found + key.size()) : found;
  if (start == std::string_view::npos) return "?";
  return header.substr(start + 1, header.find(close, start + 1) - start - 1);
}

}  // namespace

bool is_npy(std::string_view path) { return boost::iends_with(path, ".npy"); }

std::string npy_header(const runtime::Operand& tensor) {
  constexpr size_t kAlignment = 64;
  constexpr size_t kPreamble = 10;
  const auto* type = std::ranges::find(kNpyTypes, tensor.type, &NpyType::name);
  const bool is_plain = type != kNpyTypes.end();
  std::vector<int64_t> shape(tensor.ne.begin(), tensor.ne.end());
  if (!is_plain) shape[0] = static_cast<int64_t>(tensor.row_bytes());
  while (shape.size() > 1 && shape.back() == 1) shape.pop_back();
  std::string text =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({},), }}",
                  is_plain ? type->description : "|u1", fmt::join(shape.rbegin(), shape.rend(), ", "));
  text.append(kAlignment - 1 - (kPreamble + text.size()) % kAlignment, ' ') += '\n';
  return std::string(kMagic) +
         std::string{1, 0, static_cast<char>(text.size()), static_cast<char>(text.size() >> 8)} + text;
}

runtime::Operand read_npy(const std::string& path, std::string_view& contents) {
  const auto require = [&](bool holds, std::string_view cause) {
    if (!holds) throw std::invalid_argument(fmt::format("{}: {}", path, cause));
  };
  constexpr size_t kLengthAt = 8;
  require(contents.starts_with(kMagic) && contents.size() >= kLengthAt + 4, "it is no .npy file");
  const unsigned length_bytes = contents[kMagic.size()] == 1 ? 2 : 4;
  const uint64_t length =
      isa::read_unsigned(reinterpret_cast<const std::byte*>(&contents[kLengthAt]), length_bytes);
  const std::string_view header = contents.substr(kLengthAt + length_bytes, length);
  contents.remove_prefix(kLengthAt + length_bytes + header.size());
  const auto* type =
      std::ranges::find(kNpyTypes, value_of(header, "'descr'", '\'', '\''), &NpyType::description);
  require(type != kNpyTypes.end(), "its type is not a little-endian integer or float");
  require(value_of(header, "'fortran_order'", ':', ',').ends_with("False"),
          "it is in Fortran's order; save numpy.ascontiguousarray of it");

  runtime::Operand array{"", std::string(type->name), type->bytes, 1, {1, 1, 1, 1}};
  std::vector<std::string> sizes;
  boost::split(
      sizes, boost::trim_copy_if(std::string(value_of(header, "'shape'", '(', ')')), boost::is_any_of(", ")),
      boost::is_any_of(", "), boost::token_compress_on);
  require(sizes.size() <= array.ne.size(), "it has more than four dimensions");
  uint64_t bytes = type->bytes;
  for (size_t i = 0; i < array.ne.size(); ++i) {
    const bool is_given = i < sizes.size() && !sizes[0].empty();
    const uint64_t size = is_given ? parse_unsigned(sizes[sizes.size() - 1 - i]).value_or(0) : 1;
    require(size != 0 && size <= contents.size() / bytes, "its shape does not fit its bytes");
    array.ne[i] = static_cast<int64_t>(size);
    array.nb[i] = std::exchange(bytes, bytes * size);
  }
  require(bytes == contents.size(), "its shape does not fit its bytes");
  return array;
}

}  // namespace etsim::sim
