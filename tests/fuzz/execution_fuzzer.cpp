#include <algorithm>
#include <cstdint>
#include <cstring>

#include "tests/fuzz/guest_program.hpp"
#include "tests/fuzz/targets.hpp"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

// The leak detector does not search the shires' arenas, so all that a minion owns would look lost.
extern "C" const char* __asan_default_options() { return "detect_leaks=0"; }

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  etsim::fuzz::execute(std::as_bytes(std::span(data, size)));
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  if (seed % 3 == 0) return LLVMFuzzerMutate(data, size, most);
  const std::vector<std::byte> input =
      seed % 3 == 1 ? etsim::fuzz::guest_program(seed)
                    : etsim::fuzz::with_insertion(std::as_bytes(std::span(data, size)), seed);
  size = std::min(input.size(), most);
  std::memcpy(data, input.data(), size);
  return size;
}
