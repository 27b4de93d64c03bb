#include "sim/options/options.hpp"

#include <sched.h>

#include <charconv>
#include <thread>

namespace etsim::sim {

unsigned host_cores() {
  cpu_set_t allowed;
  // The call fails on a host with more cores than a cpu_set_t holds.
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return std::thread::hardware_concurrency();
  return CPU_COUNT(&allowed);
}

std::optional<uint64_t> parse_unsigned(std::string_view text) {
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  if (hexadecimal) text.remove_prefix(2);
  uint64_t value = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, hexadecimal ? 16 : 10);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return value;
}

}  // namespace etsim::sim
