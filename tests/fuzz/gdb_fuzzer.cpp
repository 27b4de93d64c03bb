#include <cstdint>

#include "tests/fuzz/targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  etsim::fuzz::talk_to_stub(std::as_bytes(std::span(data, size)));
  return 0;
}
