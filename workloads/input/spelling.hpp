// Matching the words that people type against the ones that etsim knows.
#pragma once

#include <boost/algorithm/string/case_conv.hpp>
#include <span>
#include <string>
#include <string_view>

namespace etsim::workloads {

inline std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

inline std::string lower_case(std::string_view text) { return boost::to_lower_copy(std::string(text)); }
inline std::string upper_case(std::string_view text) { return boost::to_upper_copy(std::string(text)); }

// The known word that the fewest edits make of `word`. `known` must not be empty.
std::string_view nearest(std::string_view word, std::span<const std::string_view> known);

}  // namespace etsim::workloads
