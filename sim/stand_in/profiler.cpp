#include "sim/stand_in/profiler.hpp"

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <utility>

#include "sim/stand_in/session.hpp"

namespace etsim::sim::stand_in {
namespace json = boost::json;
namespace {

// The places of the types in the vendor's variant.
enum ExtraType : uint8_t {
  kNumber = 0,
  kEvent = 1,
  kStream = 2,
  kResponse = 5,
  kDuration = 6,
  kVersion = 8,
  kFlag = 11
};

json::object extra(std::string_view key, ExtraType type, json::value data) {
  return {{"key", key}, {"value", json::object{{"index", int{type}}, {"data", std::move(data)}}}};
}

uint64_t nanoseconds_of(uint64_t cycles) {
  return cycles * 1000 / Session::get().device().config().clock.minion_mhz;
}

}  // namespace

void CallProfiler::add(std::string_view type, std::string_view name, uint64_t cycle, json::array extra) {
  constexpr uint64_t kFirstStamp = 1'000'000'000;  // readers take a time of 0 for none
  if (output_ == nullptr) return;
  const json::object since_epoch{{"count", kFirstStamp + nanoseconds_of(cycle)}};
  events_.emplace(cycle, json::object{{"type", type},
                                      {"class", name},
                                      {"timeStamp", json::object{{"time_since_epoch", since_epoch}}},
                                      {"thread_id", "1"},
                                      {"extra", std::move(extra)}});
}

void CallProfiler::start(std::ostream& output, OutputType type) {
  constexpr int kFormatVersion = 3;
  Session& session = Session::get();
  const auto held = session.lock();
  if (type != OutputType::Json) session.refuse_outside_subset("IProfiler::start with OutputType::Binary");
  if (output_ != nullptr) session.refuse("IProfiler::start", "it has been started already");
  output_ = &output;
  add("Instant", "StartProfiling", session.streams().now(),
      json::array(1, extra("version", kVersion, kFormatVersion)));
}

void CallProfiler::stop() {
  Session& session = Session::get();
  const auto held = session.lock();
  if (output_ == nullptr) return;
  const uint64_t now = session.streams().now();
  add("Instant", "EndProfiling", now);
  json::object all;
  for (auto& [cycle, event] : std::exchange(events_, {})) {
    if (cycle <= now) all.emplace(fmt::format("value{}", all.size()), std::move(event));
  }
  *std::exchange(output_, nullptr) << json::serialize(all) << '\n';
}

void CallProfiler::note_command(const Command& command, std::string_view function) {
  if (output_ == nullptr) return;
  Session& session = Session::get();
  const json::object event = extra("event", kEvent, static_cast<int>(command.event()));
  const json::object stream = extra("stream", kStream, static_cast<int>(command.stream));
  add("Complete", function, command.queued_at,
      {event, stream, extra("barrier", kFlag, command.barrier),
       extra("duration", kDuration, json::object{{"count", 0}})});
  add("Instant", "CommandSent", command.queued_at, {event, stream});
  // The card names a copy by what it does to its own memory.
  const int response = command.kind == Command::copy_out ? 0 : command.kind == Command::copy_in ? 1 : 2;
  json::array details{event, extra("rsp_type", kResponse, response)};
  if (session.timed()) {
    details.insert(details.end(), {extra("device_cmd_start_ts", kNumber, command.queued_at),
                                   extra("device_cmd_wait_dur", kNumber, command.start - command.queued_at),
                                   extra("device_cmd_exec_dur", kNumber, command.end - command.start)});
  }
  const uint64_t known = session.streams().known_to_the_host_at(command);
  add("Instant", "ResponseReceived", known, std::move(details));
  add("Instant", "DispatchEvent", known, json::array(1, event));
}

void CallProfiler::note_wait(std::string_view function, uint64_t since) {
  if (output_ == nullptr) return;
  const json::object duration{{"count", nanoseconds_of(Session::get().streams().now() - since)}};
  add("Complete", function, since, json::array(1, extra("duration", kDuration, duration)));
}

}  // namespace etsim::sim::stand_in
