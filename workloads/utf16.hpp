// Windows PowerShell's `>` and Notepad's "Unicode" save text as UTF-16, behind a byte-order mark.
#pragma once

#include <string>
#include <string_view>

namespace etsim::workloads {

inline bool is_utf16(std::string_view bytes) {
  return bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
}

// UTF-8, without the mark. `bytes` must pass `is_utf16`.
std::string from_utf16(std::string_view bytes);

}  // namespace etsim::workloads
