#include <cstring>

#include "runtime/os/files.hpp"
#include "runtime/os/process.hpp"
#include "tests/fuzz/accepts.hpp"
#include "tests/fuzz/targets.hpp"
#include "workloads/recording/replay.hpp"

namespace etsim::fuzz {
namespace {

// An event ends where its braces do, so that one may change its length.
void write_again(Bytes file, const std::filesystem::path& path) {
  constexpr size_t kHeaderBytes = 96;
  constexpr size_t kEntryHeaderBytes = 73;
  workloads::EntryWriter writer(path);
  for (file = file.subspan(std::min(file.size(), kHeaderBytes)); file.size() > kEntryHeaderBytes;) {
    const bool is_event = file[0] == std::byte{'E'};
    uint64_t size = 0;
    std::memcpy(&size, &file[1], sizeof size);
    file = file.subspan(kEntryHeaderBytes);
    if (is_event) {
      size = 0;
      for (int depth = 0; size < file.size() && (size == 0 || depth > 0); ++size)
        depth += (file[size] == std::byte{'{'} ? 1 : 0) - (file[size] == std::byte{'}'} ? 1 : 0);
    }
    const Bytes entry = file.first(std::min<uint64_t>(size, file.size()));
    if (is_event)
      writer.add_event(std::string_view(reinterpret_cast<const char*>(entry.data()), entry.size()));
    if (!is_event) writer.add_contents(entry);
    file = file.subspan(entry.size());
  }
  writer.commit(true);
  writer.publish();
}

void replay(const workloads::Recording& recording) {
  constexpr uint64_t kMostBytes = 16 << 20;
  if (recording.host_bytes > kMostBytes) return;
  soc::Config config;
  config.chip.shires = 1;
  runtime::Device device(config);
  runtime::Launcher launcher(device, {.mode = runtime::Mode::untimed, .max_cycles = 100'000});
  try {
    workloads::Replay(recording, {}).run(launcher, [](const std::string&, size_t, size_t) {});
  } catch (const std::invalid_argument&) {
    // A bad kernel or mask, to which the program adds the file's name.
  }
}

}  // namespace

bool read_recording(Bytes file) {
  static const runtime::TemporaryFolder folder;
  const std::string name = "fuzzed";
  accepts(name, [&] { workloads::Recording(name, file); });
  write_again(file, folder.path() / name);
  const runtime::MappedFile sealed(folder.path() / name);
  return accepts(name, [&] { replay(workloads::Recording(name, sealed.bytes())); });
}

}  // namespace etsim::fuzz
