#include "sim/run/exec_inputs.hpp"

#include <fmt/core.h>

#include "runtime/os/files.hpp"
#include "sim/run/dumps.hpp"
#include "sim/run/npy.hpp"
#include "sim/text/printable.hpp"
#include "workloads/trace/host_memory.hpp"

namespace etsim::sim {
namespace {

runtime::Operand plain_bytes(uint64_t size) {
  return {"", "U8", 1, 1, {static_cast<int64_t>(size), 1, 1, 1}, {1, size, size, size}};
}

runtime::Operand make_buffer(const std::string& source, runtime::Device& device) {
  std::optional<runtime::MappedFile> file;
  std::string_view contents;
  if (source.starts_with('@')) {
    const std::span<const std::byte> bytes = file.emplace(source.substr(1)).bytes();
    contents = {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }
  const uint64_t size = file ? contents.size() : parse_unsigned(source).value_or(0);
  if (size == 0 || size > soc::kDramBytes / 2) {
    throw std::invalid_argument(
        fmt::format("--buffer takes from 1 byte to {} GiB, as a number or as @FILE, not '{}'",
                    soc::kDramBytes >> 31, printable(source)));
  }
  runtime::Operand buffer = file && is_npy(source) ? read_npy(source.substr(1), contents) : plain_bytes(size);
  workloads::check_mappable("--buffer", size);
  // A page between two buffers lets --check see one run over.
  buffer.address = device.allocate(size + runtime::Device::kPageBytes);
  if (file) device.write(buffer.address, std::as_bytes(std::span(contents)));
  return buffer;
}

std::optional<uint64_t> integer_of(std::string_view text) {
  if (!text.starts_with('-')) return parse_unsigned(text);
  const std::optional<uint64_t> size = parse_unsigned(text.substr(1));
  return size && *size <= uint64_t{1} << 63 ? std::optional(0 - *size) : std::nullopt;
}

}  // namespace

ExecInputs::ExecInputs(const Options& options, runtime::Device& device) {
  const auto find = [&](const std::string& name) {
    return std::ranges::find(buffers, name, &runtime::Operand::name);
  };
  for (const std::string& text : options.buffers) {
    const auto [name, source] = split_assignment("--buffer", text);
    if (find(name) != buffers.end() || integer_of(name))
      throw std::invalid_argument(
          fmt::format("--buffer: '{}' is a number, or another buffer's name", printable(name)));
    runtime::Operand& buffer = buffers.emplace_back(make_buffer(source, device));
    buffer.name = name;
    placed.push_back({printable(name), buffer.range(), true});
  }
  std::ranges::sort(placed, {}, [](const runtime::PlacedTensor& each) { return each.range.begin; });
  if (options.argument_file)
    arguments = runtime::read_file(*options.argument_file, runtime::Device::kMaxArgumentBytes);
  for (const std::string& text : options.arguments) {
    const std::optional<uint64_t> word = find(text) != buffers.end() ? find(text)->address : integer_of(text);
    if (!word) {
      throw std::invalid_argument(
          fmt::format("--arg takes the name of a --buffer or an integer, not '{}'; give a float "
                      "by its bits, as 0x3f800000 for 1",
                      printable(text)));
    }
    arguments.append(reinterpret_cast<const char*>(&*word), sizeof *word);
  }
}

}  // namespace etsim::sim
