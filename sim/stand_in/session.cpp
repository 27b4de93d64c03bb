#include "sim/stand_in/session.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <runtime/Types.h>
#include <unistd.h>

#include <boost/json/value.hpp>
#include <cerrno>
#include <chrono>
#include <cstdlib>

#include "sim/options/configuration.hpp"

// The result is written at exit, and needs the tables that this library has built by then. They are younger
// than the exit handler and would be destroyed before it, so the linker sends their destructors here.
extern "C" int __wrap___cxa_atexit(void (* /*destructor*/)(void*), void* /*object*/, void* /*library*/) {
  return 0;
}

namespace etsim::sim::stand_in {
namespace fs = std::filesystem;
namespace {

// The library is in lib/etsim/et-platform/lib, in the build tree as when installed.
fs::path find_data_folder() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&find_data_folder), &library);
  return (fs::canonical(library.dli_fname).parent_path() / "../../../../share/etsim").lexically_normal();
}

// Thrown at llama.cpp, such an error would only make it run on the CPU instead.
[[noreturn]] void end_program(const std::exception& error) {
  fmt::print(stderr, "etsim: {}\n", error.what());
  std::fflush(nullptr);
  std::_Exit(kBadInput);
}

// Standard output is the program's, and may be read by a script.
void print_to_standard_error(const Instrument& instrument) {
  std::fflush(stdout);
  const int output = dup(STDOUT_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  instrument.print();
  std::fflush(stdout);
  dup2(output, STDOUT_FILENO);
  close(output);
}

Session* session_in_use = nullptr;

// Handlers run in reverse, so this one, registered as the library loads, follows the destructors of the
// program's statics, which may still launch kernels. glibc lets it call `exit`, and then goes on with what
// remains.
void replace_exit_status(int status, void* /*nothing*/) {
  const int code = session_in_use != nullptr ? session_in_use->final_status() : 0;
  if (code == 0 || (status & UINT8_MAX) != 0) return;
  fmt::print(stderr, "etsim: the findings make the exit status {}; ETSIM_EXIT_CODE=0 leaves it as it was\n",
             code);
  std::exit(code);
}

[[gnu::constructor]] void register_last_handler() { on_exit(replace_exit_status, nullptr); }

}  // namespace

Session::Session()
    : process_(getpid()),
      options_(read_settings()),
      config_(configure(options_.config)),
      file_(options_),
      instruments_(make_instruments(options_, config_)),
      device_(config_, options_.threads),
      ledger_(config_, EnergyModel(find_data_folder() / "probes"), timed()) {
  file_.remove();  // an earlier run's must not pass for this one's
  session_in_use = this;
  on_exit([](int status, void* session) { static_cast<Session*>(session)->finish(status); }, this);
}

Session& Session::get() {
  try {
    static Session session;
    return session;
  } catch (const std::exception& error) {
    end_program(error);
  }
}

runtime::LaunchReport Session::launch(const runtime::ElfFile& elf, const runtime::LoadedKernel& kernel,
                                      std::span<const std::byte> arguments, uint32_t shires) {
  const std::string name = Ledger::launch_name(elf.name(), ledger_.launches().size());
  const runtime::WatchedLaunch launch{.device = device_,
                                      .elf = elf,
                                      .kernel = kernel,
                                      .name = name,
                                      .kernel_name = elf.name(),
                                      .shire_mask = shires,
                                      .minion_mask = 0xffffffff,
                                      .timed = timed()};
  note_news();
  runtime::LaunchReport report = runtime::launch_watched(
      launch, arguments, options_.max_cycles.value_or(soc::kDefaultMaxCycles), &instruments_);
  ledger_.add_launch(launch, report);
  if (!report.succeeded()) save_early();  // the program is likely to abort
  return report;
}

void Session::read_back(rt::EventId event, uint64_t address, std::span<std::byte> destination) {
  device_.read(address, options_.check ? read_backs_.hold_back(event, destination) : destination);
  ledger_.add_read_back(destination.size());
  if (!ledger_.is_empty()) note_news();
}

void Session::refuse(std::string_view call, std::string_view cause) {
  fail("refused-call", fmt::format("{}: {}", call, cause));
}

void Session::refuse_outside_subset(std::string_view call) {
  fail("unsupported-call",
       fmt::format("{} is outside the part of the vendor's runtime that etsim offers", call));
}

void Session::fail(std::string_view kind, const std::string& message) {
  const auto held = lock();
  ledger_.add_refusal(kind, message);
  note_news();
  save_early();
  throw rt::Exception(message);
}

// A program that is killed leaves the mark, so that `etsim compare` knows that its result is not whole.
void Session::note_news() {
  if (std::exchange(has_news_, true) || !options_.results_folder || getpid() != process_) return;
  if (!collected_) {
    const auto now = std::chrono::steady_clock::now().time_since_epoch().count();
    collected_ = *options_.results_folder / fmt::format("{:020}-{}.json", now, process_);
  }
  try {
    OutputFile(collected_->string() + kUnsavedSuffix, {}).write("");
  } catch (const std::exception& error) {
    end_program(error);
  }
}

void Session::save_early() {
  constexpr unsigned kSavesAtOnce = 8;
  if (saves_ < kSavesAtOnce || ledger_.entries() >= 2 * entries_when_saved_) save();
}

void Session::save() {
  if (!has_news_ || getpid() != process_) return;
  try {
    boost::json::object fields = ledger_.to_json(program_invocation_short_name);
    fields["kernel_files"] = kernel_files_.to_json();
    const runtime::HostCopies& copies = device_.host_copies();
    boost::json::object& host = fields["host_copies"].emplace_object();
    host = {{"count", copies.count}, {"bytes_in", copies.bytes_in}, {"bytes_out", copies.bytes_out}};
    if (timed()) host["cycles"] = copies.cycles;
    if (exit_status_) fields["exit_status"] = *exit_status_;
    if (!ledger_.launches().empty()) instruments_.add_to(fields);
    file_.write(kRunFormat, config_, fields);
    if (collected_) {
      ResultFile({.config = {}, .json = *collected_}).write(kRunFormat, config_, fields);
      fs::remove(collected_->string() + kUnsavedSuffix);
    }
  } catch (const std::exception& error) {
    end_program(error);
  }
  has_news_ = false;
  ++saves_;
  entries_when_saved_ = ledger_.entries();
}

void Session::finish(int status) {
  if (getpid() != process_) return;  // a forked child has a copy of the session
  const auto held = lock();
  exit_status_ = status & UINT8_MAX;
  if (read_backs_.unawaited() > 0) ledger_.add_missing_waits(read_backs_.unawaited());
  if (ledger_.is_empty()) {
    fmt::print(stderr, "etsim: no kernel was launched, so there is no result\n");
    return;
  }
  note_news();
  save();
  std::fflush(stdout);
  fmt::print(stderr, "{}", ledger_.summary());
  if (!ledger_.launches().empty()) print_to_standard_error(instruments_);
  fmt::print(stderr, "Result:        {}\n", options_.json.value_or(""));
}

int Session::final_status() {
  if (getpid() != process_) return 0;
  const auto held = lock();
  save();
  return ledger_.has_findings() || instruments_.found_errors() ? options_.exit_code : 0;
}

}  // namespace etsim::sim::stand_in
