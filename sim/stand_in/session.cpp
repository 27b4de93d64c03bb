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
#include "sim/options/option_table.hpp"
#include "sim/text/text_table.hpp"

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

Options program_options() {
  Options options = options_from_environment();
  if (!options.json) options.json = fs::absolute("etsim-result.json");
  return options;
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
    : process_(getpid()), options_(program_options()), bench_(options_, {}, find_data_folder()) {
  device();
  bench_.file.remove();  // an earlier run's must not pass for this one's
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

const runtime::LaunchRecord& Session::launch(runtime::LaunchRequest request) {
  request.name = fmt::format("{}#{}", request.file->name, launches().size());
  note_news();
  const runtime::LaunchRecord& record = bench_.launcher().launch(request);
  passes_.add_launch();
  // The program may ignore the error, or abort on it.
  for (const Finding& finding : findings_of(record))
    fmt::print(stderr, "etsim: launch {}: {}\n", record.name, describe(finding));
  if (!record.passed()) save_early();
  return record;
}

void Session::read_back(rt::EventId event, uint64_t address, std::span<std::byte> destination) {
  device().read(address, options_.check ? read_backs_.hold_back(event, destination) : destination);
  passes_.add_read_back(destination.size());
  if (entries() != 0) note_news();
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
  if (bench_.findings.empty() || bench_.findings.back().message != message) {
    fmt::print(stderr, "etsim: {}\n", message);
    bench_.findings.push_back({std::string(kind), "", "", message});
  }
  note_news();
  save_early();
  throw rt::Exception(message);
}

// A program that is killed leaves the mark, so that `etsim compare` knows that its result is not whole.
void Session::note_news() {
  if (std::exchange(has_news_, true) || !options_.results_folder || getpid() != process_) return;
  if (!collected_) {
    const auto now = std::chrono::steady_clock::now().time_since_epoch().count();
    collected_ = fs::path(*options_.results_folder) / fmt::format("{:020}-{}.json", now, process_);
  }
  try {
    runtime::OutputFile(collected_->string() + kUnsavedSuffix).write("");
  } catch (const std::exception& error) {
    end_program(error);
  }
}

void Session::save_early() {
  constexpr unsigned kSavesAtOnce = 8;
  if (saves_ < kSavesAtOnce || entries() >= 2 * entries_when_saved_) save();
}

void Session::save() {
  if (!has_news_ || getpid() != process_) return;
  try {
    boost::json::object fields = bench_.result({{"trace", program_invocation_short_name},
                                                {"layers", 0},
                                                {"layers_in_trace", 0},
                                                {"kernels", "program"},
                                                {"optimisations", boost::json::array()},
                                                {"passes", passes_.to_json()}});
    boost::json::array& files = fields["kernel_files"].emplace_array();  // also those never launched
    for (const auto& file : kernel_files_.all()) files.push_back(sim::to_json(*file));
    const runtime::HostCopies& copies = device().host_copies();
    boost::json::object& host = fields["host_copies"].emplace_object();
    host = {{"count", copies.count}, {"bytes_in", copies.bytes_in}, {"bytes_out", copies.bytes_out}};
    if (timed()) host["cycles"] = copies.cycles;
    if (exit_status_) fields["exit_status"] = *exit_status_;
    bench_.save(kRunFormat, fields);
    if (collected_) {
      ResultFile({.json = *collected_}).write(kRunFormat, bench_.writer.config, fields);
      fs::remove(collected_->string() + kUnsavedSuffix);
    }
  } catch (const std::exception& error) {
    end_program(error);
  }
  has_news_ = false;
  ++saves_;
  entries_when_saved_ = entries();
}

// Standard output is the program's, and may be read by a script.
void Session::print_summary() const {
  std::fflush(stdout);
  const int output = dup(STDOUT_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  const Totals all(launches());
  fmt::print("etsim: {} launch{}, {} instructions, {}. Any times that the program gave are the host's.\n{}{}",
             grouped(all.launches), all.launches == 1 ? "" : "es", grouped(all.instructions),
             timed() ? grouped(all.cycles()) + " simulated cycles" : "untimed",
             describe_changes(bench_.writer.config), timed() ? passes_.table() : "");
  size_t findings = bench_.findings.size();
  for (const runtime::LaunchRecord& record : launches()) findings += record.device.findings.size();
  if (findings != 0) fmt::print("Failed:        findings from launches and calls: {}\n", findings);
  if (all.launches != 0) bench_.print_instruments();
  fmt::print("Result:        {}\n", options_.json.value_or(""));
  std::fflush(stdout);
  dup2(output, STDOUT_FILENO);
  close(output);
}

void Session::finish(int status) {
  if (getpid() != process_) return;  // a forked child has a copy of the session
  const auto held = lock();
  exit_status_ = status & UINT8_MAX;
  if (read_backs_.unawaited() > 0) {
    Finding finding{.kind = "missing-wait",
                    .missing = "waitForEvent or waitForStream after memcpyDeviceToHost"};
    finding.message = fmt::format(
        "the program never waited for {} of its copies from the card, so their bytes never arrived; missing: "
        "{}",
        read_backs_.unawaited(), finding.missing);
    fmt::print(stderr, "etsim: {}\n", describe(bench_.findings.emplace_back(finding)));
  }
  if (entries() == 0) {
    fmt::print(stderr, "etsim: no kernel was launched, so there is no result\n");
    return;
  }
  note_news();
  save();
  print_summary();
}

int Session::final_status() {
  if (getpid() != process_) return 0;
  const auto held = lock();
  save();
  return bench_.passed() ? 0 : options_.exit_code;
}

}  // namespace etsim::sim::stand_in
