#include "workloads/recording/recording.hpp"

#include <fmt/format.h>

#include <map>

namespace etsim::workloads {
namespace {

using Kind = RecordedEvent::Kind;
using runtime::Operand;

constexpr size_t kMostInAList = 10'000'000;

class EventReader {
 public:
  EventReader(Recording& recording, const Entries& entries) : recording_(recording), entries_(entries) {}

  RecordedEvent read(const JsonField& field) {
    static const std::vector<std::string_view> kKinds{"allocate", "free", "fill",   "write", "read",
                                                      "wait",     "load", "launch", "spoil"};
    RecordedEvent event{
        static_cast<Kind>(std::ranges::find(kKinds, field.at("event").keyword(kKinds)) - kKinds.begin())};
    if (event.kind == Kind::wait) return event;
    const JsonField address = field.at("address");
    if (event.kind != Kind::allocate && event.kind != Kind::free && event.kind != Kind::read &&
        event.kind != Kind::spoil)
      event.contents = entries_.contents_of(field.at("contents"));
    switch (event.kind) {
      case Kind::allocate: event.range = allocate(field); break;
      case Kind::free:
        event.range = block_at(address);
        blocks_.erase(event.range.begin);
        std::erase_if(loaded_, [&](const auto& load) { return load.second == event.range.begin; });
        break;
      case Kind::spoil:
      case Kind::read: event.range = allocated(address, size_of(field.at("bytes"))); break;
      case Kind::load:
        event.range = block_at(address);
        if (event.range.begin % runtime::Device::kPageBytes != 0)
          address.refuse("a kernel must start on a page");
        loaded_[recording_.loads.size()] = event.range.begin;
        recording_.loads.push_back({field.at("kernel").text(), event.contents});
        break;
      case Kind::launch:
        event.range = block_at(address);
        recording_.launches.push_back(read_launch(field, event.contents.size()));
        break;
      default: event.range = allocated(address, event.contents.size());
    }
    written_ += event.contents.size();
    recording_.host_bytes = std::min(written_, recording_.top - soc::kStackTop) + 4 * largest_;
    return event;
  }

 private:
  static uint64_t address_of(const JsonField& field) {
    return field.integer(soc::kStackTop, soc::kDramBase + soc::kDramBytes);
  }
  static uint64_t size_of(const JsonField& field) { return field.integer(0, soc::kDramBytes); }

  soc::AddressRange allocate(const JsonField& field) {
    const uint64_t begin = address_of(field.at("address"));
    const soc::AddressRange block{begin, begin + size_of(field.at("bytes"))};
    const auto after = blocks_.lower_bound(block.end);
    if (block.size() == 0 || (block.begin | block.end) % soc::kLineBytes != 0 ||
        block.end > soc::kDramBase + soc::kDramBytes ||
        (after != blocks_.begin() && std::prev(after)->second > block.begin))
      field.refuse("an allocation must be whole lines of free DRAM");
    blocks_[block.begin] = block.end;
    recording_.top = std::max(recording_.top, block.end);
    return block;
  }

  soc::AddressRange block_at(const JsonField& address) const {
    const auto block = blocks_.find(address_of(address));
    if (block == blocks_.end()) address.refuse("no allocation starts there");
    return {block->first, block->second};
  }

  soc::AddressRange allocated(const JsonField& address, uint64_t size) const {
    const soc::AddressRange range{address_of(address), address_of(address) + size};
    auto after = blocks_.upper_bound(range.begin);
    uint64_t end = after == blocks_.begin() ? 0 : std::prev(after)->second;
    for (; range.end > end && after != blocks_.end() && after->first == end; ++after) end = after->second;
    if (range.end > end) address.refuse(fmt::format("{} bytes there are not all allocated", size));
    return range;
  }

  template <class Number, size_t kCount>
  static void read_numbers(std::array<Number, kCount>& numbers, const JsonField& list, int64_t least,
                           int64_t most) {
    std::ranges::transform(list.elements(kCount, kCount), numbers.begin(),
                           [&](const JsonField& field) { return field.integer(least, most); });
  }

  Operand read_operand(const JsonField& field, size_t earlier) {
    std::array<uint32_t, 2> block{};
    read_numbers(block, field.at("block"), 1, 1 << 20);
    Operand operand{field.at("name").text(), field.at("type").text(), block[0], block[1]};
    read_numbers(operand.ne, field.at("shape"), 0, INT64_MAX);
    read_numbers(operand.nb, field.at("strides"), 0, INT64_MAX);
    operand.address = field.at("address").integer(0, INT64_MAX);
    const std::string role = field.at("role").keyword({kRoleNames.begin(), kRoleNames.end()});
    operand.role = static_cast<Operand::Role>(std::ranges::find(kRoleNames, role) - kRoleNames.begin());
    if (const auto from_host = field.find("from_host")) operand.from_host = from_host->boolean();
    if (!operand.is_sound()) field.refuse("no tensor can have this shape and these strides");
    if (operand.address != 0 || operand.role != Operand::Role::fused)
      allocated(field.at("address"), operand.range().size());
    if (operand.role == Operand::Role::source) return operand;
    largest_ = std::max(largest_, operand.range().size());
    operand.op = field.at("op").text();
    operand.identity = field.at("identity").text();
    read_numbers(operand.parameters, field.at("parameters"), INT32_MIN, INT32_MAX);
    for (const JsonField& source : field.at("sources").elements(0, kMostInAList))
      operand.sources.push_back(source.integer(0, static_cast<int64_t>(earlier) - 1));
    return operand;
  }

  RecordedLaunch read_launch(const JsonField& field, uint64_t changed_bytes) {
    RecordedLaunch launch;
    launch.name = field.at("name").text();
    launch.load = field.at("load").integer(0, INT64_MAX);
    if (!loaded_.contains(launch.load)) field.at("load").refuse("no such kernel is loaded");
    launch.arguments = entries_.contents_of(field.at("arguments"));
    launch.shire_mask = field.at("shires").integer(1, (int64_t{2} << soc::kMasterShire) - 1);
    if (const auto top = field.find("stack_top"))
      launch.stacks = {address_of(*top), size_of(field.at("stack_bytes"))};
    if (const auto evicts = field.find("evicts_l3")) launch.evicts_l3 = evicts->boolean();
    allocated(field.at("address"), launch.arguments.size());
    launch.minion_mask = field.at("minions").integer(1, UINT32_MAX);
    launch.phases = field.at("phases").integer(1, kMostInAList);
    launch.passed = field.at("passed").boolean();
    runtime::Work work;
    for (const JsonField& operands : field.at("steps").elements(0, kMostInAList)) {
      runtime::WorkStep& step = work.emplace_back();
      for (const JsonField& operand : operands.elements(0, kMostInAList))
        step.push_back(read_operand(operand, step.size()));
    }
    launch.work = std::make_shared<runtime::Work>(std::move(work));
    const std::vector<JsonField> changed = field.at("changed").elements(0, SIZE_MAX);
    uint64_t sum = 0;
    for (size_t i = 0; i + 1 < changed.size(); i += 2) {
      const soc::AddressRange range = allocated(changed[i], size_of(changed[i + 1]));
      if ((range.begin | range.end) % soc::kLineBytes != 0 ||
          (i > 0 && range.begin < launch.changed.back().end))
        changed[i].refuse("changes must be whole lines, in order");
      sum += launch.changed.emplace_back(range).size();
    }
    if (sum != changed_bytes) field.refuse("its changes and their contents differ in size");
    return launch;
  }

  Recording& recording_;
  const Entries& entries_;
  std::map<uint64_t, uint64_t> blocks_;
  std::map<size_t, uint64_t> loaded_;  // the block of each load
  uint64_t written_ = 0;
  uint64_t largest_ = 0;  // result, which judging copies
};

}  // namespace

Recording::Recording(const std::string& file, std::span<const std::byte> bytes) : file(file) {
  const Entries entries(file, bytes);
  sha256 = entries.sha256;
  finished = entries.finished;
  EventReader reader(*this, entries);
  for (size_t i = 0; i < entries.events.size(); ++i) {
    const JsonDocument document = entries.event(i);
    const JsonField root = document.root();
    if (i > 0) {
      events.push_back(reader.read(root));
      continue;
    }
    root.at("event").keyword({"start"});
    name = root.at("name").text();
    is_program = root.at("is_program").boolean();
    if (const auto given = root.find("tokens")) tokens = given->integer(1, UINT32_MAX);
  }
  if (launches.empty())
    throw std::invalid_argument(file + ": the recording holds no launch; none had finished");
}

}  // namespace etsim::workloads
