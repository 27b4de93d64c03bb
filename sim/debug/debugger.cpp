#include "sim/debug/debugger.hpp"

#include <fmt/core.h>

#include "runtime/launch/selection.hpp"
#include "runtime/os/output_file.hpp"
#include "runtime/os/process.hpp"
#include "sim/debug/rehearsal.hpp"
#include "sim/debug/stub.hpp"
#include "sim/text/printable.hpp"

namespace etsim::sim::debug {
namespace {

class Debugger final : public Instrument {
 public:
  explicit Debugger(const Options& options)
      : options_(options), listener_(std::in_place, options.gdb_port.value_or(0)) {}

  bool insists_on(const runtime::WatchedLaunch& launch) const override {
    return listener_ && runtime::matches({std::string(launch.name), std::string(launch.kernel_name)},
                                         launches_, options_.gdb_launch.value_or("*"));
  }

  soc::LaunchObserver* launch_starts(const runtime::WatchedLaunch& launch) override {
    if (!listener_ || !insists_on(launch)) return nullptr;
    std::vector<PlannedStop> planned = options_.check ? plan_stops(launch) : std::vector<PlannedStop>();
    std::vector<unsigned> harts;
    for (unsigned hart = 0; hart < soc::kHartIds; ++hart) {
      if (soc::is_launched(launch.shire_mask, launch.minion_mask, hart)) harts.push_back(hart);
    }
    fmt::print(stderr, "etsim: launch {} waits for GDB: gdb-multiarch -ex 'target remote 127.0.0.1:{}' {}\n",
               printable(launch.name), listener_->port(), printable(file_of(launch.elf)));
    stub_ = std::make_unique<Stub>(listener_->accept(), std::move(harts), launch.kernel.displacement,
                                   std::move(planned));
    listener_.reset();
    return &stub_->observer();
  }

  std::optional<std::string> settings() const override { return std::nullopt; }
  std::string take_notes() override { return ""; }
  void recall(std::string /*notes*/) override {}

  void launch_ended(const runtime::WatchedLaunch& /*launch*/,
                    const runtime::LaunchReport& /*report*/) override {
    ++launches_;
    stub_.reset();
  }

  void print() const override {
    if (listener_)
      fmt::print(stderr, "etsim: no launch matched '{}', so none waited for GDB\n",
                 printable(options_.gdb_launch.value_or("*")));
  }

 private:
  // A built-in, recorded or embedded kernel has none of its own.
  std::string file_of(const runtime::ElfFile& elf) {
    if (std::filesystem::is_regular_file(elf.name())) return elf.name();
    const runtime::OutputFile copy(folder_.emplace().path() / "kernel.elf");
    copy.write({reinterpret_cast<const char*>(elf.image().data()), elf.image().size()});
    return copy.path();
  }

  const Options& options_;
  std::optional<Listener> listener_;  // until GDB has come
  std::optional<runtime::TemporaryFolder> folder_;
  std::unique_ptr<Stub> stub_;
  size_t launches_ = 0;
};

}  // namespace

std::unique_ptr<Instrument> make_debugger(const Options& options) {
  return std::make_unique<Debugger>(options);
}

}  // namespace etsim::sim::debug
