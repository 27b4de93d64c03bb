#include "sim/stand_in/session.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <runtime/Types.h>
#include <unistd.h>

#include <boost/json/value.hpp>
#include <cerrno>
#include <chrono>
#include <cstdlib>

#include "kernels/host/threads.hpp"
#include "sim/options/configuration.hpp"
#include "sim/options/option_table.hpp"
#include "sim/run/run_choices.hpp"
#include "sim/stand_in/signals.hpp"
#include "sim/text/progress.hpp"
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

// Names sort by their time.
fs::path new_name(const fs::path& folder, std::string_view ending) {
  return folder / fmt::format("{:020}-{}{}", std::chrono::steady_clock::now().time_since_epoch().count(),
                              getpid(), ending);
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
      options_(program_options()),
      bench_(options_, {}, find_data_folder()),
      values_(options_.results_folder ? std::optional(new_name(*options_.results_folder, ".values"))
                                      : std::nullopt),
      follower_(asks_the_host(options_), values_),
      recorder_(bench_.start_recording({printable(program_invocation_short_name), true}, {})) {
  if (asks_the_host(options_)) bench_.writer.references = {"simd"};
  bench_.writer.lists_tensors = true;
  bench_.add_log(follower_);
  bench_.serve_a_program();
  kernels::host::set_threads(options_.threads);
  device();
  save_on_signals(mutex_, [this](int signal) { interrupt(signal); });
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

const runtime::LaunchRecord& Session::launch(runtime::LaunchRequest request, std::vector<CardUse>& uses) {
  constexpr size_t kMostShownOfAKernel = 3;
  note_news();
  intercept_signals();
  request.poll = [](uint64_t /*cycle*/) { yield_to_signals(); };
  std::vector<soc::LineRun> used;
  request.used_lines = &used;
  std::optional<ProgressLine> progress(std::in_place);
  progress->show(fmt::format("etsim: launch {}, {}{}", grouped(launches().size() + 1), request.file->name,
                             launches().empty() ? "" : ", after " + launches().back().name));
  const runtime::LaunchRecord& record = follower_.launch(bench_.launcher(), std::move(request));
  for (const soc::LineRun& run : used) {
    if (run.end > soc::kStackTop) uses.push_back({{run.begin, run.end}});
  }
  for (const soc::AddressRange range : follower_.last_changes()) uses.push_back({range, true});
  progress.reset();  // the program's own output comes next
  note_news();
  if (record.passed()) return record;
  // The program may ignore the error, or abort on it.
  bench_.print_causes();
  if (++failures_[record.kernel] <= kMostShownOfAKernel) {
    for (const Finding& finding : findings_of(record))
      fmt::print(stderr, "etsim: launch {} ({}): {}\n", record.name, record.kernel, describe(finding));
  }
  save_early();
  return record;
}

void Session::queue(const std::shared_ptr<Command>& command, uint64_t cycles, std::span<const CardUse> uses) {
  streams_.queue(command, cycles);
  races_.add(command, uses);
  host_buffers_.add(command);
  if (entries() != 0) note_news();
}

void Session::complete(const Commands& commands, const Call& wait) {
  if (commands.empty()) return;
  host_buffers_.complete(commands, wait);
  streams_.complete(commands, wait);
  if (streams_.is_idle(commands.front()->stream)) races_.forget(commands.front()->stream);
  // A copy that overtakes the latest launch covers the earlier ones, but does not leave the chip idle.
  if (std::ranges::count(commands, commands.back()->last_launch, &Command::number) != 0)
    bench_.launcher().note_wait();
  if (entries() != 0) note_news();
}

// A loop makes the same mistake at the same two lines.
void Session::report(Finding finding) {
  finding.message = fmt::format("{}; missing: {}", printable(finding.message), finding.missing);
  if (!reported_.insert(finding.message).second) return;
  fmt::print(stderr, "etsim: {}\n", describe(bench_.findings.emplace_back(std::move(finding))));
  note_news();
  save_early();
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
  if (!collected_) collected_ = new_name(*options_.results_folder, ".json");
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
                                                {"optimisations", boost::json::array()}});
    report_.add_to(fields);
    if (timed()) streams_.add_waits(fields);
    boost::json::array& files = fields["kernel_files"].emplace_array();  // also those never launched
    for (const auto& file : kernel_files_.all()) files.push_back(sim::to_json(*file));
    if (exit_status_) fields["exit_status"] = *exit_status_;
    if (signal_) fields["signal"] = *signal_;
    bench_.save(kRunFormat, fields);
    if (recorder_ != nullptr && exit_status_) recorder_->finish();
    if (collected_) {
      follower_.commit();
      fields["values"] = values_->filename().string();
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
  fmt::print("etsim: {} launch{}, {} instructions, {}. Any times that the program gave are the host's.\n{}",
             grouped(all.launches), all.launches == 1 ? "" : "es", grouped(all.instructions),
             timed() ? grouped(all.cycles()) + " simulated cycles" : "untimed",
             describe_changes(bench_.writer.config));
  report_.print();
  if (timed()) streams_.print_waits();
  size_t findings = bench_.findings.size();
  for (const runtime::LaunchRecord& record : launches()) findings += findings_of(record).size();
  if (findings != 0) fmt::print("Failed:        findings from launches and calls: {}\n", findings);
  if (all.launches != 0) {
    fmt::print("Validation:    {}{}\n", findings == 0 && all.has_evidence() ? "passed; " : "",
               describe_evidence(all));
    bench_.print_instruments();
  }
  if (options_.record) fmt::print("Recording:     {}\n", *options_.record);
  fmt::print("Result:        {}\n", options_.json.value_or(""));
  std::fflush(stdout);
  dup2(output, STDOUT_FILENO);
  close(output);
}

void Session::finish(int status) {
  if (getpid() != process_) return;  // a forked child has a copy of the session
  const auto held = lock();
  host_buffers_.report_unawaited();
  exit_status_ = status & UINT8_MAX;
  if (entries() == 0) {
    fmt::print(stderr, "etsim: no kernel was launched, so there is no result\n");
    if (recorder_ != nullptr) recorder_->finish();
    return;
  }
  note_news();
  save();
  print_summary();
}

// The program may yet go on, and its next save then replaces this one.
void Session::interrupt(int signal) {
  if (exit_status_ || entries() == 0) return;
  signal_ = signal;
  note_news();
  save();
  signal_.reset();
  fmt::print(stderr, "\netsim: interrupted; the result has the launches that had finished\n");
  print_summary();
}

int Session::final_status() {
  if (getpid() != process_) return 0;
  const auto held = lock();
  save();
  return bench_.passed() ? 0 : options_.exit_code;
}

}  // namespace etsim::sim::stand_in
