#include <fmt/core.h>

#include <boost/algorithm/string.hpp>
#include <cstring>
#include <numeric>

#include "runtime/device.hpp"
#include "sim/debug/stub.hpp"
#include "tests/fuzz/targets.hpp"

namespace etsim::fuzz {
namespace {

class ScriptedChannel final : public sim::debug::Channel {
 public:
  ScriptedChannel(std::string script, std::string& answers) : script_(std::move(script)), answers_(answers) {}

  std::optional<char> get(std::optional<std::chrono::milliseconds> patience) override {
    if (patience && patience->count() == 0) return std::nullopt;
    if (next_ == script_.size()) throw sim::debug::ConnectionEnded("the script has ended");
    return script_[next_++];
  }
  void put(std::string_view bytes) override { answers_ += bytes; }

 private:
  std::string script_;
  size_t next_ = 0;
  std::string& answers_;
};

std::string framed(Bytes input) {
  std::vector<std::string> lines;
  boost::split(lines, std::string(reinterpret_cast<const char*>(input.data()), input.size()),
               boost::is_any_of("\n"));
  std::string script;
  for (const std::string& line : lines) {
    script += line.starts_with('!')
                  ? line.substr(1)
                  : fmt::format("${}#{:02x}", line, std::accumulate(line.begin(), line.end(), 0U) % 256);
  }
  return script;
}

}  // namespace

std::string talk_to_stub(Bytes input) {
  constexpr auto kCode = std::to_array<uint32_t>({
      0x00300293,  // li t0, 3
      0xfe513c23,  // 1: sd t0, -8(sp)
      0xff813303,  // ld t1, -8(sp)
      0xfff28293,  // addi t0, t0, -1
      0xfe029ae3,  // bnez t0, 1b
      0x00003303,  // ld t1, 0(zero)
  });
  static runtime::Device device;
  static const uint64_t kAddress = device.allocate(sizeof kCode);
  std::memcpy(device.bytes(kAddress, sizeof kCode).data(), kCode.data(), sizeof kCode);
  std::string answers;
  sim::debug::Stub stub(std::make_unique<ScriptedChannel>(framed(input), answers), {0, 1, 2, 3}, 0,
                        {{1, 2, "planned"}});
  try {
    device.launch({{kAddress, kAddress + sizeof kCode}, kAddress}, {},
                  {.shire_mask = 1, .minion_mask = 3, .observer = &stub.observer()});
  } catch (const sim::debug::Stub::Killed& killed) {
    answers += killed.what();
  }
  return answers;
}

}  // namespace etsim::fuzz
