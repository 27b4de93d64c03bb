// The `ggml_tensor`s that a program copies into a kernel's arguments, and those in its own memory that they
// point to.
#pragma once

#include <optional>

#include "runtime/launch/work.hpp"

namespace etsim::workloads {

struct TensorCopy {
  runtime::Operand operand;
  std::vector<uint64_t> links;  // the host's pointers to the sources that its operation reads

  bool is_view() const;
  bool computes() const { return !is_view() && operand.op != "NONE"; }
  bool is(const TensorCopy& other) const;
};

// A tensor is known by its address lying in an allocation, and its shape fitting there.
std::vector<TensorCopy> find_tensor_copies(std::span<const std::byte> arguments,
                                           const runtime::Device& device);

// Nothing if this process cannot read a tensor of the card's there. The pointer may be anything.
std::optional<TensorCopy> follow_link(uint64_t link, const runtime::Device& device);

// ggml's scheduler names a tensor that it has copied to the card "ET0#NAME#0". This is NAME.
std::string_view original_name(std::string_view name);

}  // namespace etsim::workloads
