// The names behind ggml's numbers. Only files from ggml hold numbers: traces store names.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace etsim::workloads {

// ggml is at 0.MINOR. Its operations' numbers move between these versions.
inline constexpr int kOldestGgmlMinor = 9;
inline constexpr int kNewestGgmlMinor = 21;

// From "0.21" or "0.21.0". Throws std::invalid_argument for a version whose numbers are not known.
int ggml_minor_version(std::string_view version);

std::optional<std::string_view> ggml_op_name(uint64_t number, int minor_version);

// These two give "type 99" and "function 99" for an unknown number.
std::string ggml_type_name(uint64_t number);
std::string ggml_function_name(std::string_view op, int32_t number);  // of a UNARY or a GLU

// How many elements a block of this type holds; 0 if the type is not known.
uint32_t ggml_block_elements(std::string_view type);
uint32_t ggml_element_bytes(std::string_view type);  // 0 for a quantised one

}  // namespace etsim::workloads
