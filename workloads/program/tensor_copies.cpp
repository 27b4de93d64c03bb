#include "workloads/program/tensor_copies.hpp"

#include <fmt/format.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "runtime/graph/operations.hpp"
#include "workloads/ggml/ggml_numbers.hpp"

namespace etsim::workloads {
namespace {

struct GgmlTensor {
  uint32_t type;
  uint64_t buffer;
  std::array<int64_t, 4> ne;
  std::array<uint64_t, 4> nb;
  uint32_t op;
  std::array<int32_t, 16> op_params;
  int32_t flags;
  std::array<uint64_t, 10> src;
  uint64_t view_src;
  uint64_t view_offs;
  uint64_t data;
  std::array<char, 64> name;
  std::array<uint64_t, 2> unused;
};
static_assert(sizeof(GgmlTensor) == sizeof(kernels::Tensor) &&
              offsetof(GgmlTensor, data) == offsetof(kernels::Tensor, data));

std::optional<GgmlTensor> read_own_memory(uint64_t address) {
  GgmlTensor tensor{};
  const iovec to{&tensor, sizeof tensor};
  const iovec from{reinterpret_cast<void*>(address), sizeof tensor};
  if (address == 0 || process_vm_readv(getpid(), &to, 1, &from, 1, 0) != sizeof tensor) return std::nullopt;
  return tensor;
}

std::string name_of(const GgmlTensor& tensor) {
  std::string name(tensor.name.begin(), std::ranges::find(tensor.name, '\0'));
  std::ranges::replace_if(
      name, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, '?');
  return name;
}

// The higher numbers move between versions of ggml, and a launch does not say which is in use. Where the
// newest has an operation that etsim lacks, the number of sources tells whether an older one's is meant.
std::string op_of(const GgmlTensor& tensor, size_t sources) {
  for (int minor = kNewestGgmlMinor; minor >= kOldestGgmlMinor; --minor) {
    const runtime::Operation* const known =
        runtime::find_operation(ggml_op_name(tensor.op, minor).value_or(""));
    if (known == nullptr) continue;
    if (minor == kNewestGgmlMinor || (sources >= known->sources.fewest && sources <= known->sources.most))
      return std::string(known->name);
  }
  return std::string(ggml_op_name(tensor.op, kNewestGgmlMinor).value_or(fmt::format("op {}", tensor.op)));
}

std::optional<TensorCopy> recognise(const GgmlTensor& tensor, const runtime::Device& device) {
  constexpr uint32_t kMostTypes = 256;
  constexpr uint32_t kLargestBlockBytes = 1024;
  if (!device.block_around(tensor.data, 0) || tensor.type >= kMostTypes || tensor.nb[0] == 0)
    return std::nullopt;
  TensorCopy copy;
  runtime::Operand& operand = copy.operand;
  operand = {name_of(tensor), ggml_type_name(tensor.type), 0, 0, tensor.ne, tensor.nb, tensor.data};
  operand.block_bytes = ggml_element_bytes(operand.type);
  if (operand.block_bytes == 0 && tensor.nb[0] <= kLargestBlockBytes) operand.block_bytes = tensor.nb[0];
  operand.block_elements = ggml_block_elements(operand.type);
  // A fork's own type, whose rows are taken to lie side by side.
  if (operand.block_elements == 0 && tensor.nb[1] >= tensor.nb[0])
    operand.block_elements = static_cast<uint64_t>(tensor.ne[0]) / (tensor.nb[1] / tensor.nb[0]);
  if (!operand.is_sound() || !device.block_around(tensor.data, operand.range().size())) return std::nullopt;

  copy.links.assign(tensor.src.begin(), tensor.src.end());
  while (!copy.links.empty() && copy.links.back() == 0) copy.links.pop_back();
  operand.op = op_of(tensor, copy.links.size());
  operand.parameters = tensor.op_params;
  // These two list their destination too.
  if (operand.op == "CPY" || operand.op == "SET_ROWS")
    copy.links.resize(std::min<size_t>(copy.links.size(), operand.op == "CPY" ? 1 : 2));
  operand.identity = fmt::format("{} = {}", original_name(operand.name), operand.op);
  for (const uint64_t link : copy.links) {
    if (const auto source = read_own_memory(link))
      operand.identity += fmt::format(", {}", original_name(name_of(*source)));
  }
  return copy;
}

}  // namespace

bool TensorCopy::is_view() const { return runtime::is_view_op(operand.op); }

bool TensorCopy::is(const TensorCopy& other) const {
  const auto facts = [](const runtime::Operand& of) {
    return std::tie(of.address, of.identity, of.type, of.ne, of.nb);
  };
  return facts(operand) == facts(other.operand);
}

std::vector<TensorCopy> find_tensor_copies(std::span<const std::byte> arguments,
                                           const runtime::Device& device) {
  std::vector<TensorCopy> copies;
  for (size_t at = 0; at + sizeof(GgmlTensor) <= arguments.size();) {
    GgmlTensor tensor{};
    std::memcpy(&tensor, &arguments[at], sizeof tensor);
    std::optional<TensorCopy> copy = recognise(tensor, device);
    at += copy ? sizeof tensor : alignof(GgmlTensor);
    if (copy) copies.push_back(std::move(*copy));
  }
  return copies;
}

std::optional<TensorCopy> follow_link(uint64_t link, const runtime::Device& device) {
  const std::optional<GgmlTensor> tensor = read_own_memory(link);
  return tensor ? recognise(*tensor, device) : std::nullopt;
}

std::string_view original_name(std::string_view name) {
  const size_t first = name.find('#');
  const size_t last = name.rfind('#');
  return first == last ? name : name.substr(first + 1, last - first - 1);
}

}  // namespace etsim::workloads
