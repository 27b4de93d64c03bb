#include "sim/debug/stub.hpp"

#include <fmt/format.h>

#include <boost/algorithm/hex.hpp>
#include <boost/algorithm/string.hpp>
#include <charconv>

#include "sim/debug/registers.hpp"
#include "sim/options/options.hpp"

namespace etsim::sim::debug {
namespace {

constexpr const char* kRefused = "E01";
constexpr size_t kMostBytesInAnswer = Packets::kMostBytes / 2 - 1;

std::vector<std::string> split_at(std::string_view text, const char* separators) {
  std::vector<std::string> parts;
  return boost::split(parts, std::string(text), boost::is_any_of(separators));
}

std::optional<uint64_t> hex_number(std::string_view text) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, 16);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

// Empty unless there are so many.
std::vector<uint64_t> hex_numbers(std::string_view text, size_t count) {
  std::vector<uint64_t> numbers;
  for (const std::string& part : split_at(text, ",")) {
    const std::optional<uint64_t> number = hex_number(part);
    if (!number) return {};
    numbers.push_back(*number);
  }
  return numbers.size() == count ? numbers : std::vector<uint64_t>();
}

template <class Point>
void change(std::multiset<Point>& points, const Point& point, bool inserts) {
  inserts ? void(points.insert(point)) : void(points.extract(point));
}

}  // namespace

Stub::Stub(std::unique_ptr<Channel> channel, std::vector<unsigned> harts, uint64_t displacement,
           std::vector<PlannedStop> planned)
    : channel_(std::move(channel)),
      control_(*this, std::move(harts), std::move(planned)),
      displacement_(displacement) {}

void Stub::while_connected(const std::function<void()>& talk) {
  try {
    if (channel_ != nullptr) talk();
  } catch (const ConnectionEnded& cause) {
    fmt::print(stderr, "etsim: {}; the launch runs on\n", cause.what());
    channel_.reset();
    control_.breakpoints.clear();
    control_.watchpoints.clear();
    control_.resume({});
  }
}

void Stub::print(std::string_view text) {
  for (size_t at = 0; at < text.size(); at += kMostBytesInAnswer)
    packets_.send('O' + hex_of(std::as_bytes(std::span(text.substr(at, kMostBytesInAnswer)))));
}

void Stub::report(const Stop& stop) {
  const bool is_awaited = !last_stop_.empty();
  selected_ = stop.hart;
  last_stop_ = fmt::format("T{:02x}thread:{:x};", static_cast<unsigned>(stop.signal), stop.hart + 1);
  if (const std::optional<Watchpoint>& hit = stop.watchpoint) {
    last_stop_ += fmt::format("{}watch:{:x};",
                              hit->kind == Watchpoint::read     ? "r"
                              : hit->kind == Watchpoint::access ? "a"
                                                                : "",
                              hit->address);
  }
  if (!stop.message.empty()) print(stop.message + '\n');
  if (is_awaited) packets_.send(last_stop_);
}

void Stub::serve(const Stop& stop) {
  while_connected([&] {
    for (report(stop);;) {
      const std::string packet = packets_.receive();
      if (const std::optional<Resumption> resumption = resumption_of(packet)) {
        const std::optional<Stop> next = control_.resume(*resumption);
        if (!next) return;
        report(*next);
        continue;
      }
      if (packet != "k") packets_.send(answer(packet));
      if (packet == "k" || packet.starts_with("vKill")) throw Killed();
      if (packet.starts_with('D')) throw ConnectionEnded("GDB has detached");
    }
  });
}

bool Stub::is_interrupted() {
  bool interrupted = false;
  while_connected([&] { interrupted = packets_.is_interrupted(); });
  return interrupted;
}

void Stub::ended(bool has_findings) {
  while_connected([&] {
    packets_.send(has_findings ? "W01" : "W00");
    channel_->get(std::chrono::seconds(1));  // closing before its acknowledgement would reset the connection
    channel_.reset();
  });
}

std::optional<unsigned> Stub::hart_of(std::string_view thread) const {
  const uint64_t hart = hex_number(thread).value_or(0) - 1;
  return std::ranges::binary_search(control_.harts(), hart) ? std::optional<unsigned>(hart) : std::nullopt;
}

std::optional<Resumption> Stub::resumption_of(std::string_view packet) const {
  if (packet == "c" || (packet.size() == 3 && packet[0] == 'C')) return Resumption{};
  if (packet == "s" || (packet.size() == 3 && packet[0] == 'S')) return Resumption{{selected_}, {}};
  if (!packet.starts_with("vCont;")) return std::nullopt;
  Resumption resumption;
  std::set<unsigned> named;
  bool is_for_all = false;
  for (const std::string& action : split_at(packet.substr(6), ";")) {
    const std::vector<std::string> parts = split_at(action, ":");
    if (action.find_first_of("cCsS") != 0) return std::nullopt;
    const bool names_one = parts.size() > 1 && parts[1] != "-1";
    const std::optional<unsigned> hart = names_one ? hart_of(parts[1]) : selected_;
    if (!hart) return std::nullopt;
    is_for_all |= !names_one;
    named.insert(*hart);
    if (action[0] == 's' || action[0] == 'S') resumption.steps.insert(*hart);
  }
  if (!is_for_all) resumption.only = named;
  return resumption;
}

// An empty answer tells GDB that the stub does not know the packet.
std::string Stub::answer(std::string_view packet) {
  if (packet.empty()) return "";
  const std::string_view rest = packet.substr(1);
  switch (packet[0]) {
    case '?': return last_stop_;
    case 'D': return "OK";
    case 'T': return hart_of(rest) ? "OK" : kRefused;
    case 'H':
      if (rest.starts_with('g')) selected_ = hart_of(rest.substr(1)).value_or(selected_);
      return "OK";
    case 'g': {
      const HartPicture hart = control_.picture(selected_);
      std::string text;
      for (unsigned number = 0; number <= kPcRegister; ++number)
        text += register_text(hart, number).value_or("");
      return text;
    }
    case 'p':
      return register_text(control_.picture(selected_), hex_number(rest).value_or(UINT32_MAX))
          .value_or(kRefused);
    case 'm': {
      const std::vector<uint64_t> range = hex_numbers(rest, 2);
      if (range.empty()) return kRefused;
      const std::string text = hex_of(
          control_.picture(selected_).read(range[0], std::min<uint64_t>(range[1], kMostBytesInAnswer)));
      return text.empty() ? kRefused : text;
    }
    case 'G':
    case 'P':
    case 'M':
    case 'X': return kRefused;
    case 'Z':
    case 'z': return change_point(packet);
    case 'v':
      return packet == "vCont?"            ? "vCont;c;C;s;S"
             : packet.starts_with("vKill") ? "OK"
             : packet.starts_with("vCont") ? kRefused
                                           : "";
    default: return answer_query(packet);
  }
}

std::string Stub::answer_query(std::string_view packet) {
  if (packet.starts_with("qSupported"))
    return fmt::format("PacketSize={:x};qXfer:features:read+;qXfer:threads:read+;vContSupported+",
                       Packets::kMostBytes);
  if (packet.starts_with("qAttached")) return "1";  // so that leaving GDB lets the run end
  if (packet == "qC") return fmt::format("QC{:x}", selected_ + 1);
  if (packet == "qOffsets") return fmt::format("Text={0:x};Data={0:x};Bss={0:x}", displacement_);
  if (packet.starts_with("qRcmd,")) return monitor(packet.substr(6));
  const bool wants_threads = packet.starts_with("qXfer:threads:read:");
  if (!wants_threads && !packet.starts_with("qXfer:features:read:")) return "";
  const std::vector<uint64_t> range = hex_numbers(packet.substr(packet.rfind(':') + 1), 2);
  if (range.empty()) return kRefused;
  if (range[0] == 0) document_ = wants_threads ? thread_list() : target_description();
  if (range[0] >= document_.size()) return "l";
  return 'm' + document_.substr(range[0], std::min<uint64_t>(range[1], Packets::kMostBytes - 1));
}

std::string Stub::thread_list() const {
  std::string text = "<threads>";
  for (const unsigned hart : control_.harts()) {
    text += fmt::format(R"(<thread id="{:x}" name="hart {}">{}</thread>)", hart + 1, hart,
                        control_.has_returned(hart) ? "returned" : "");
  }
  return text + "</threads>";
}

std::string Stub::change_point(std::string_view packet) {
  const std::vector<uint64_t> fields = hex_numbers(packet.substr(1), 3);
  if (fields.empty() || fields[0] > Watchpoint::access) return kRefused;
  if (fields[0] < Watchpoint::write) {
    change(control_.breakpoints, fields[1], packet[0] == 'Z');
  } else {
    change(control_.watchpoints, {static_cast<Watchpoint::Kind>(fields[0]), fields[1], fields[2]},
           packet[0] == 'Z');
  }
  return "OK";
}

std::string Stub::monitor(std::string_view hex) {
  std::string command;
  try {
    boost::algorithm::unhex(hex, std::back_inserter(command));
  } catch (const boost::algorithm::hex_decode_error&) {
    return kRefused;
  }
  const std::string_view kLine = "line ";
  const std::optional<uint64_t> address = command.starts_with(kLine)
                                              ? parse_unsigned(boost::trim_copy(command.substr(kLine.size())))
                                              : std::nullopt;
  if (address) {
    print(control_.memory().describe_copies(selected_, *address, control_.harts()));
  } else if (command == "cycle") {
    print(fmt::format("{}\n", control_.cycle()));
  } else {
    print(
        "monitor line ADDRESS   its line's copies in every cache, as in: eval \"monitor line %lu\", &flag\n"
        "monitor cycle          the launch's simulated cycle\n");
  }
  return "OK";
}

}  // namespace etsim::sim::debug
