#include "workloads/recording/recorder.hpp"

#include <boost/json/array.hpp>
#include <boost/json/value.hpp>

#include "workloads/recording/recording.hpp"

namespace etsim::workloads {
namespace json = boost::json;
namespace {

template <class Range>
json::array list_of(const Range& numbers) {
  return json::array(numbers.begin(), numbers.end());
}

json::object operand_json(const runtime::Operand& operand) {
  json::object fields{{"name", operand.name},
                      {"type", operand.type},
                      {"block", {operand.block_bytes, operand.block_elements}},
                      {"shape", list_of(operand.ne)},
                      {"strides", list_of(operand.nb)},
                      {"address", operand.address},
                      {"role", kRoleNames.at(static_cast<size_t>(operand.role))}};
  if (operand.from_host) fields["from_host"] = true;
  if (operand.role == runtime::Operand::Role::source) return fields;
  fields.insert({{"op", operand.op},
                 {"identity", operand.identity},
                 {"parameters", list_of(operand.parameters)},
                 {"sources", list_of(operand.sources)}});
  return fields;
}

}  // namespace

Recorder::Recorder(const std::filesystem::path& path, const Subject& subject) : file_(path) {
  json::object start{{"event", "start"}, {"name", subject.name}, {"is_program", subject.is_program}};
  if (subject.tokens) start["tokens"] = *subject.tokens;
  file_.add_event(start);
}

void Recorder::finish() {
  file_.commit(true);
  file_.discard_unless_published();
}

void Recorder::filled(uint64_t address, std::span<const std::byte> bytes) {
  file_.add_event(
      json::object{{"event", "fill"}, {"address", address}, {"contents", file_.add_contents(bytes)}});
}

void Recorder::allocated(soc::AddressRange block) {
  file_.add_event(json::object{{"event", "allocate"}, {"address", block.begin}, {"bytes", block.size()}});
}

void Recorder::spoiled(soc::AddressRange range) {
  file_.add_event(json::object{{"event", "spoil"}, {"address", range.begin}, {"bytes", range.size()}});
}

void Recorder::freed(uint64_t address) {
  file_.add_event(json::object{{"event", "free"}, {"address", address}});
}

void Recorder::wrote(uint64_t address, std::span<const std::byte> bytes) {
  file_.add_event(
      json::object{{"event", "write"}, {"address", address}, {"contents", file_.add_contents(bytes)}});
}

void Recorder::read(uint64_t address, std::span<const std::byte> bytes) {
  file_.add_event(json::object{{"event", "read"}, {"address", address}, {"bytes", bytes.size()}});
  file_.commit();  // it may end a token
}

void Recorder::loaded(const runtime::ElfFile& elf, uint64_t block, const runtime::LoadedKernel& kernel) {
  loads_by_entry_[kernel.entry] = loads_++;
  const std::filesystem::path name = elf.name();  // a folder's kernel has its path
  file_.add_event(json::object{{"event", "load"},
                               {"kernel", (name.extension() == ".elf" ? name.stem() : name).string()},
                               {"address", block},
                               {"contents", file_.add_contents(elf.image())}});
}

void Recorder::awaited() {
  file_.add_event(json::object{{"event", "wait"}});
  file_.commit();
}

void Recorder::launched(runtime::Device& device, const runtime::LaunchRequest& request,
                        const runtime::LaunchRecord& record, const runtime::Changes& changes) {
  json::array steps;
  for (const runtime::WorkStep& step : record.work ? *record.work : runtime::Work()) {
    json::array& operands = steps.emplace_back(json::array()).as_array();
    for (const runtime::Operand& operand : step) operands.push_back(operand_json(operand));
  }
  json::array changed;
  std::vector<std::byte> after;
  for (const soc::AddressRange range : runtime::changed_ranges(changes, device, 0)) {
    changed.insert(changed.end(), {range.begin, range.size()});
    const auto bytes = device.bytes(range.begin, range.size());
    after.insert(after.end(), bytes.begin(), bytes.end());
  }
  file_.add_event(json::object{{"event", "launch"},
                               {"name", record.name},
                               {"load", loads_by_entry_.at(request.kernel.entry)},
                               {"address", device.argument_block()},
                               {"arguments", file_.add_contents(request.arguments)},
                               {"shires", request.shire_mask},
                               {"minions", request.minion_mask},
                               {"stack_top", request.firmware.stacks.top},
                               {"stack_bytes", request.firmware.stacks.bytes},
                               {"evicts_l3", request.firmware.evicts_l3},
                               {"phases", request.phases},
                               {"passed", record.passed()},
                               {"steps", std::move(steps)},
                               {"changed", std::move(changed)},
                               {"contents", file_.add_contents(after)}});
  file_.commit();
  file_.publish();
}

}  // namespace etsim::workloads
