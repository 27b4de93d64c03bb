#include <cstdint>

#include "tests/fuzz/targets.hpp"

extern "C" void __asan_unpoison_memory_region(const volatile void* address, size_t size);

// The leak detector does not search the shires' arenas.
extern "C" const char* __asan_default_options() { return "detect_leaks=0"; }

// Runs before each throw. The stub throws on a coroutine's stack, where the sanitizer would leave the frames
// poisoned.
extern "C" void unpoison_callers() {
  constexpr size_t kDeepestUnwinding = 64 << 10;
  __asan_unpoison_memory_region(__builtin_frame_address(0), kDeepestUnwinding);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  etsim::fuzz::talk_to_stub(std::as_bytes(std::span(data, size)));
  return 0;
}
