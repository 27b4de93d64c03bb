#include "workloads/recording/replay.hpp"

#include <fmt/format.h>

#include <set>

#include "runtime/launch/selection.hpp"
#include "workloads/recording/recorded_result.hpp"

namespace etsim::workloads {

Replay::Replay(const Recording& recording, ReplayOptions options)
    : recording_(recording),
      options_(std::move(options)),
      is_chosen_(recording.launches.size(), true),
      top_(recording.top) {
  std::vector<runtime::LaunchName> names;
  std::set<std::string> kernels;
  for (const RecordedLaunch& launch : recording.launches)
    kernels.insert(
        names.emplace_back(runtime::LaunchName{launch.name, recording.loads[launch.load].kernel}).kernel);
  if (options_.only) is_chosen_ = runtime::select_launches(names, *options_.only);
  if (!options_.kernels) return;
  for (const std::filesystem::directory_entry& file :
       std::filesystem::directory_iterator(*options_.kernels)) {
    const std::string name = file.path().stem();
    if (file.path().extension() != ".elf" || !kernels.contains(name)) continue;
    replacements_[name] = std::make_shared<runtime::KernelFile>(
        runtime::KernelFile{name, runtime::ElfFile::read(file), file.path()});
    replacements_[name]->elf.require_loadable();
  }
  if (replacements_.empty()) {
    throw std::invalid_argument(
        fmt::format("the kernel folder '{}' replaces none of the recording's kernels, which are {}.elf",
                    options_.kernels->string(), fmt::join(kernels, ".elf, ")));
  }
}

const std::shared_ptr<const runtime::KernelFile>& Replay::file_of(size_t load) {
  const auto& [name, image] = recording_.loads[load];
  if (replacements_.contains(name)) return replacements_.at(name);
  std::shared_ptr<const runtime::KernelFile>& file = recorded_files_[{name, image.data()}];
  if (!file)
    file = std::make_shared<runtime::KernelFile>(runtime::KernelFile{name, {name, image}, kRecorded});
  return file;
}

// Arguments hold addresses, so nothing can make room for a kernel that has grown. It goes above all the rest.
void Replay::load(runtime::Device& device, soc::AddressRange block) {
  const runtime::ElfFile& elf = file_of(loaded_.size())->elf;
  Loaded& loaded = loaded_.emplace_back(Loaded{{}, block, block});
  if (const uint64_t size = runtime::Device::bytes_to_load(elf); size > block.size()) {
    const auto in_pages = [](uint64_t bytes) {
      return (bytes + runtime::Device::kPageBytes - 1) & -runtime::Device::kPageBytes;
    };
    loaded.block = {in_pages(top_), in_pages(top_) + in_pages(size)};
    device.allocate_at(loaded.block);
    top_ = loaded.block.end;
  }
  loaded.kernel = device.load_at(elf, loaded.block.begin);
}

bool Replay::launch(runtime::Launcher& launcher, const RecordedEvent& event, size_t number) {
  runtime::Device& device = launcher.device();
  const RecordedLaunch& recorded = recording_.launches[number];
  const Loaded& loaded = loaded_[recorded.load];
  const std::shared_ptr<const runtime::KernelFile>& file = file_of(recorded.load);
  if (!is_chosen_[number]) {
    const bool keeps_its_variables = !replacements_.contains(file->name);
    RecordedResult(device, recorded, event.contents,
                   keeps_its_variables ? soc::AddressRange() : loaded.recorded_block)
        .apply(true);
    return true;
  }

  const runtime::Work& work = *recorded.work;
  const std::vector<runtime::PlacedTensor> operands = placed_operands(work, device);
  device.set_argument_block(event.range.begin);
  runtime::LaunchRequest request{.file = file,
                                 .kernel = loaded.kernel,
                                 .name = recorded.name,
                                 .arguments = recorded.arguments,
                                 .shire_mask = recorded.shire_mask,
                                 .minion_mask = recorded.minion_mask,
                                 .nodes = node_names(work),
                                 .work = recorded.work,
                                 .operands = operands,
                                 .phases = recorded.phases,
                                 .needs_changes = true};
  request.firmware.stacks = recorded.stacks;
  request.firmware.evicts_l3 = recorded.evicts_l3;
  request.validate = [&](const runtime::LaunchReport& report,
                         runtime::Changes changes) -> runtime::Validation {
    if (!report.succeeded()) return {};
    std::erase_if(changes, [&](const soc::ChangedLine& line) { return loaded.block.contains(line.address); });
    runtime::WorkVerdict verdict;
    if (options_.asks_the_host) {
      verdict = check_work(device, work, changes);
    } else {
      verdict.unjudged = lasting_results(work);
    }
    RecordedResult(device, recorded, event.contents, loaded.recorded_block)
        .judge(std::move(changes), verdict, options_.nmse_limit);
    return verdict;
  };
  return launcher.launch(std::move(request)).passed();
}

void Replay::run(runtime::Launcher& launcher,
                 const std::function<void(const std::string&, size_t, size_t)>& announce) {
  using enum RecordedEvent::Kind;
  runtime::Device& device = launcher.device();
  const auto all = static_cast<size_t>(std::ranges::count(is_chosen_, true));
  size_t number = 0;
  for (const RecordedEvent& event : recording_.events) {
    const uint64_t address = event.range.begin;
    switch (event.kind) {
      case allocate: device.allocate_at(event.range); break;
      case spoil: device.spoil(event.range); break;
      case free: device.free(address); break;
      case fill:
        std::ranges::copy(event.contents, device.bytes(address, event.contents.size()).begin());
        break;
      case write: device.write(address, event.contents); break;
      case read: device.read_in_place(address, event.range.size()); break;
      case wait: launcher.note_wait(); break;
      case RecordedEvent::Kind::load: this->load(device, event.range); break;
      case RecordedEvent::Kind::launch:
        if (is_chosen_[number]) announce(recording_.launches[number].name, launcher.records().size(), all);
        if (!this->launch(launcher, event, number++) || (options_.only && number == is_chosen_.size()))
          return;
    }
  }
}

}  // namespace etsim::workloads
