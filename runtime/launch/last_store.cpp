#include "runtime/launch/last_store.hpp"

#include <fmt/format.h>

#include "runtime/code_map.hpp"
#include "runtime/launch/trials.hpp"

namespace etsim::runtime {
namespace {

class StoreWatch final : public soc::LaunchObserver {
 public:
  struct Store {
    soc::Site site;
    uint32_t cycle;
    std::byte value;
  };

  explicit StoreWatch(uint64_t address) {
    for (Shire& shire : shires_) shire.address = address;
  }

  soc::ShireObserver* shire(unsigned id) override { return &shires_.at(id); }

  std::optional<Store> last() const {
    return std::ranges::max(shires_, {},
                            [](const Shire& shire) { return shire.last ? shire.last->cycle + 1 : 0; })
        .last;
  }

 private:
  struct Shire final : soc::ShireObserver {
    void stored(soc::Site site, uint64_t line, uint64_t bytes, soc::Copy copy, uint32_t cycle) override {
      const unsigned byte = address % soc::kLineBytes;
      if (line == soc::line_of(address) && isa::bit(bytes, byte) && (!last || cycle >= last->cycle))
        last = {site, cycle, copy.storage->bytes[byte]};
    }

    uint64_t address = 0;
    std::optional<Store> last;
  };

  std::array<Shire, soc::kMasterShire + 1> shires_;
};

}  // namespace

void find_last_store(Device& device, const LaunchRequest& request, LaunchOptions options, Changes changes,
                     LaunchRecord& record) {
  if (!record.wrong_address) return;
  const uint64_t address = *record.wrong_address;
  StoreWatch watch(address);
  options.poll = nullptr;
  options.afterwards = nullptr;
  if (std::exchange(options.may_be_repeated, false)) options.repeats_with = soc::Ideal::nothing;
  const SamplingOptions uncached;
  device.swap(changes);
  Trial again = Trials(device, uncached, request, options).run(true, &watch);
  const std::byte found = device.bytes(address, 1)[0];
  again.swap(device);
  device.swap(changes);

  const std::optional<StoreWatch::Store> store = watch.last();
  if (!store) {
    record.failure +=
        again.report.succeeded() ? "; nobody stored it" : "; nobody stored it before a timed repeat failed";
    return;
  }
  const uint64_t pc = request.kernel.link_address(store->site.pc);
  record.last_store = {pc, store->site.hart};
  const CodeMap code(request.file->elf);
  const CodePlace& place = code.at(pc);
  record.failure += fmt::format("; last stored by hart {} at {:#x}{} in cycle {}{}", store->site.hart, pc,
                                place.line != 0 ? fmt::format(" ({})", place.lines()) : "", store->cycle,
                                store->value == found ? "" : ", but that store was lost");
}

}  // namespace etsim::runtime
