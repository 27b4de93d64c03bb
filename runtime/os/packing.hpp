// Values as bytes, for the cache. Only the same sources read them back.
#pragma once

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

namespace etsim::runtime {

template <class... Values>
std::string pack(const Values&... values) {
  std::ostringstream bytes;
  cereal::BinaryOutputArchive{bytes}(values...);
  return std::move(bytes).str();
}

template <class... Values>
void unpack(std::string packed, Values&... values) {
  std::istringstream bytes(std::move(packed));
  cereal::BinaryInputArchive{bytes}(values...);
}

}  // namespace etsim::runtime
