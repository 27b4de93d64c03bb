// NumPy's .npy files, as far as a buffer needs them.
#pragma once

#include <string>
#include <string_view>

#include "runtime/launch/work.hpp"

namespace etsim::sim {

bool is_npy(std::string_view path);

// For its packed bytes. The shape is ggml's, reversed; a quantised row is its bytes.
std::string npy_header(const runtime::Operand& tensor);

// Describes the array, and leaves `contents` with its bytes. Throws std::invalid_argument with the path.
runtime::Operand read_npy(const std::string& path, std::string_view& contents);

}  // namespace etsim::sim
