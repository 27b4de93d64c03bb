#include "sim/stand_in/session.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <runtime/Types.h>
#include <unistd.h>

#include <boost/json/value.hpp>
#include <cerrno>
#include <cstdlib>

#include "sim/configuration.hpp"
#include "sim/stand_in/settings.hpp"

// The result is written at exit, and needs the tables that this library has built by then. They are younger
// than the exit handler and would be destroyed before it, so the linker sends their destructors here.
extern "C" int __real___cxa_atexit(void (*handler)(void*), void* argument, void* library);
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

}  // namespace

Session::Session()
    : process_(getpid()),
      options_(read_settings()),
      config_(configure(options_.config)),
      file_(options_, options_.config.file.value_or("")),
      instruments_(make_instruments(options_, config_)),
      device_(config_, options_.threads),
      ledger_(config_, EnergyModel(find_data_folder() / "probes"), timed()) {
  __real___cxa_atexit([](void* session) { static_cast<Session*>(session)->finish(); }, this, nullptr);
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
                                      .tensors = {},
                                      .shire_mask = shires,
                                      .minion_mask = 0xffffffff,
                                      .timed = timed()};
  runtime::LaunchReport report =
      runtime::launch_watched(launch, arguments, options_.max_cycles, &instruments_);
  ledger_.add_launch(launch, report);
  has_news_ = true;
  if (!report.succeeded()) save();  // the program is likely to abort
  return report;
}

void Session::read_back(uint64_t address, std::span<std::byte> destination) {
  device_.read(address, destination);
  ledger_.add_read_back(destination.size());
  has_news_ = true;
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
  has_news_ = true;
  save();
  throw rt::Exception(message);
}

void Session::save() {
  if (!has_news_ || finished_ || ledger_.launches().empty() || getpid() != process_) return;
  try {
    boost::json::object fields = ledger_.to_json(program_invocation_short_name);
    fields["kernel_files"] = kernel_files_.to_json();
    const runtime::HostCopies& copies = device_.host_copies();
    boost::json::object& host = fields["host_copies"].emplace_object();
    host = {{"count", copies.count}, {"bytes_in", copies.bytes_in}, {"bytes_out", copies.bytes_out}};
    if (timed()) host["cycles"] = copies.cycles;
    instruments_.add_to(fields);
    file_.write(kRunFormat, config_, fields);
    has_news_ = false;
  } catch (const std::exception& error) {
    end_program(error);
  }
}

void Session::finish() {
  if (getpid() != process_) return;  // a forked child has a copy of the session
  const auto held = lock();
  if (ledger_.launches().empty()) {
    fmt::print(stderr, "etsim: no kernel was launched, so there is no result\n");
    return;
  }
  save();
  finished_ = true;
  std::fflush(stdout);
  fmt::print(stderr, "{}", ledger_.summary());
  print_to_standard_error(instruments_);
  fmt::print(stderr, "Result:        {}\n", options_.json.value_or(""));
}

}  // namespace etsim::sim::stand_in
