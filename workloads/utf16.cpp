#include "workloads/utf16.hpp"

#include <boost/locale/encoding_utf.hpp>
#include <cstdint>

namespace etsim::workloads {

std::string from_utf16(std::string_view bytes) {
  const size_t high = bytes.starts_with('\xfe') ? 0 : 1;
  std::u16string units;
  for (size_t at = 2; at + 1 < bytes.size(); at += 2) {
    units += static_cast<char16_t>(static_cast<uint8_t>(bytes[at + high]) << 8 |
                                   static_cast<uint8_t>(bytes[at + 1 - high]));
  }
  return boost::locale::conv::utf_to_utf<char>(units);
}

}  // namespace etsim::workloads
