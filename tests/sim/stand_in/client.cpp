// A program for the vendor's runtime: client KERNEL.elf STEP...
// Like llama.cpp it keeps the runtime in a static, carries on after an exception and aborts on a stream
// error.
#include <device-layer/IDeviceLayer.h>
#include <et-trace/decoder.h>
#include <runtime/IRuntime.h>

#include <fstream>
#include <iostream>
#include <iterator>
#include <map>

#include "kernels/job.h"

namespace {

constexpr size_t kValues = 64 * 8;
constexpr size_t kBytes = kValues * sizeof(int64_t);
constexpr uint32_t kTraceBytes = 4096;

std::shared_ptr<rt::IRuntime> runtime;
rt::DeviceId device;
rt::StreamId stream;
rt::KernelId kernel;
std::byte* values = nullptr;

template <class T>
std::byte* bytes_of(T* pointer) {
  return reinterpret_cast<std::byte*>(pointer);
}

void load(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string elf{std::istreambuf_iterator<char>(file), {}};
  const rt::LoadCodeResult loaded = runtime->loadCode(stream, bytes_of(elf.data()), elf.size());
  runtime->waitForEvent(loaded.event_);
  kernel = loaded.kernel_;
}

void launch(uint64_t action, rt::KernelLaunchOptions options = {}) {
  Job job{reinterpret_cast<int64_t*>(values), action};
  options.setShireMask(1);
  options.setBarrier(true);
  options.setFlushL3(false);
  runtime->kernelLaunch(stream, kernel, bytes_of(&job), sizeof job, options);
  runtime->waitForStream(stream);
  for (const rt::StreamError& error : runtime->retrieveStreamErrors(stream)) {
    const auto type = error.errorContext_ ? error.errorContext_->at(0).type_ : ~0UL;
    std::cout << "error " << static_cast<int>(error.errorCode_) << " of type " << type << std::endl;
    std::abort();
  }
}

void print_sum() {
  std::vector<int64_t> host(kValues);
  runtime->waitForEvent(runtime->memcpyDeviceToHost(stream, values, bytes_of(host.data()), kBytes));
  int64_t sum = 0;
  for (size_t i = 0; i < kValues; i += 8) sum += host[i];
  std::cout << "sum " << sum << '\n';
}

void print_from_kernel() {
  std::byte* const buffer = runtime->mallocDevice(device, kTraceBytes);
  rt::KernelLaunchOptions options;
  options.setUserTracing(reinterpret_cast<uint64_t>(buffer), kTraceBytes, 0, 1, ~0ULL, ~0U, ~0U);
  launch(kPrint, options);
  std::vector<std::byte> host(kTraceBytes);
  runtime->memcpyDeviceToHost(stream, buffer, host.data(), kTraceBytes);
  runtime->waitForStream(stream);
  const auto* header = reinterpret_cast<const trace_buffer_std_header_t*>(host.data());
  for (const trace_entry_header_t* entry = Trace_Decode(header, nullptr); entry != nullptr;
       entry = Trace_Decode(header, entry)) {
    std::cout << entry->hart_id << ": " << reinterpret_cast<const trace_string_t*>(entry)->string;
  }
  runtime->freeDevice(device, buffer);
}

// Prints the second value as it is before any wait, after one that does not cover its copy, and after one
// that does.
void peek(bool waits) {
  static int64_t value = -1;
  static int64_t other = 0;
  runtime->waitForStream(stream);
  runtime->memcpyDeviceToHost(stream, values + 64, bytes_of(&value), sizeof value);
  std::cout << value;
  runtime->waitForEvent(runtime->memcpyHostToDevice(stream, bytes_of(&other), values, sizeof other, false));
  std::cout << ' ' << value;
  if (waits)
    runtime->waitForEvent(runtime->memcpyHostToDevice(stream, bytes_of(&other), values, sizeof other, true));
  std::cout << ' ' << value << '\n';
}

void trap_unheeded() {
  Job job{reinterpret_cast<int64_t*>(values), kTrap};
  runtime->kernelLaunch(stream, kernel, bytes_of(&job), sizeof job, 1);
}

// Its destructor runs after the stand-in has reported, and has a file to flush.
struct AtExit {
  ~AtExit() {
    if (traps) trap_unheeded();
  }
  std::ofstream file;
  bool traps = false;
} at_exit;

rt::EventId queue(uint64_t action, bool barrier = true, rt::StreamId in = stream) {
  Job job{reinterpret_cast<int64_t*>(values), action};
  return runtime->kernelLaunch(in, kernel, bytes_of(&job), sizeof job, 1, barrier);
}

// A launch, and then a copy over its input or beside it.
void overtake(bool barrier, size_t offset) {
  static std::array<int64_t, 8> fresh{77};
  runtime->waitForStream(stream);
  queue(kScale);
  runtime->memcpyHostToDevice(stream, bytes_of(fresh.data()), values + offset, sizeof fresh, barrier);
  runtime->waitForStream(stream);
}

void read_in_another_stream(bool waits) {
  const rt::StreamId other = runtime->createStream(device);
  const rt::EventId launched = queue(kScale);
  if (waits) runtime->waitForEvent(launched);
  int64_t value = 0;
  runtime->waitForEvent(runtime->memcpyDeviceToHost(other, values + 64, bytes_of(&value), sizeof value));
}

void reuse_buffer(bool waits) {
  for (int64_t value : {1, 2}) {
    static int64_t staged = 0;
    staged = value;
    runtime->memcpyHostToDevice(stream, bytes_of(&staged), values, sizeof staged, true);
    if (waits) runtime->waitForStream(stream);
  }
  runtime->waitForStream(stream);
}

void free_before_the_wait() {
  {
    std::vector<std::byte> gone(1 << 22);
    runtime->memcpyDeviceToHost(stream, values, gone.data(), kBytes);
  }
  runtime->waitForStream(stream);
}

// In, through a kernel and out again twice, with one buffer and one wait.
void round_trip() {
  std::vector<int64_t> host(kValues, 1);
  runtime->memcpyHostToDevice(stream, bytes_of(host.data()), values, kBytes, true);
  for (int turn = 0; turn < 2; ++turn) {
    queue(kScale);
    queue(kScale, false);
    runtime->memcpyDeviceToHost(stream, values, bytes_of(host.data()), kBytes);
  }
  runtime->waitForStream(stream);
  std::cout << host[8] << '\n';
}

void copy_across_blocks() {
  std::byte* const first = runtime->mallocDevice(device, 100);
  runtime->mallocDevice(device, 100);
  std::array<uint32_t, 2> in{5, 6};
  std::array<uint32_t, 2> out{};
  runtime->memcpyHostToDevice(stream, bytes_of(in.data()), first + 4092, sizeof in);
  rt::MemcpyList list;
  list.addOp(first + 4096, bytes_of(out.data()), 4);
  list.addOp(first + 4092, bytes_of(&out[1]), 4);
  runtime->waitForEvent(runtime->memcpyDeviceToHost(stream, list));
  std::cout << out[0] << out[1] << '\n';
}

void abort_a_hang() {
  runtime->setOnStreamErrorsCallback([](rt::EventId, const rt::StreamError& error) {
    std::cout << std::to_string(error.errorCode_) << ' ' << error.errorContext_->size() << ' '
              << error.errorContext_->at(63).hartId_ << ' ' << error.errorContext_->at(63).type_ << '\n';
  });
  runtime->setOnKernelAbortedErrorCallback([](rt::EventId, std::byte*, size_t bytes, const auto& release) {
    std::cout << bytes << '\n';
    release();
  });
  queue(kSpin);
  std::cout << runtime->waitForStream(stream, std::chrono::seconds(1)) << '\n';
  runtime->waitForEvent(runtime->abortStream(stream));
}

void launch_everywhere(bool flushes_l3) {
  Job job{nullptr, kNothing};
  runtime->kernelLaunch(stream, kernel, bytes_of(&job), sizeof job, 0x1ffffffff, true, flushes_l3);
}

void go_deep_with_room() {
  constexpr size_t kStacks = size_t{64} << 14;
  rt::KernelLaunchOptions options;
  options.setStackConfig(runtime->mallocDevice(device, kStacks), kStacks);
  launch(kGoDeep, options);
}

void list_a_launch() {
  runtime->getProfiler()->start(std::cout, rt::IProfiler::OutputType::Json);
  launch(kScale);
  runtime->getProfiler()->stop();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  runtime = rt::IRuntime::create(dev::IDeviceLayer::createPcieDeviceLayer());
  device = runtime->getDevices().at(0);
  stream = runtime->createStream(device);
  values = runtime->mallocDevice(device, kBytes);
  std::vector<int64_t> host(kValues);
  for (size_t i = 0; i < kValues; ++i) host[i] = static_cast<int64_t>(i / 8);
  runtime->memcpyHostToDevice(stream, bytes_of(host.data()), values, kBytes);
  load(argv[1]);

  const std::map<std::string, std::function<void()>> steps{
      {"scale", [] { launch(kScale); }},
      {"trap", [] { launch(kTrap); }},
      {"spin", [] { launch(kSpin); }},
      {"share-lines", [] { launch(kShareLines); }},
      {"trap-unheeded", trap_unheeded},
      {"trap-at-exit", [] { at_exit.traps = true; }},
      {"write", [] { (at_exit.file = std::ofstream("written")) << "flushed"; }},
      {"fail", [] { std::exit(3); }},
      {"vanish", [] { std::_Exit(0); }},
      {"peek", [] { peek(true); }},
      {"peek-only", [] { peek(false); }},
      {"sum", print_sum},
      {"print", print_from_kernel},
      {"print-unheard", [] { launch(kPrint); }},
      {"list", list_a_launch},
      {"clock", [] { std::cout << runtime->getDeviceProperties(device).frequency_ << " MHz\n"; }},
      {"unload", [] { runtime->unloadCode(kernel); }},
      {"leak", [] { new std::shared_ptr(runtime); }},
      {"overrun",
       [&] { runtime->memcpyHostToDevice(stream, bytes_of(host.data()), values + 99999, kBytes); }},
      {"free-inside", [] { runtime->freeDevice(device, values + 64); }},
      {"no-shire", [] { runtime->kernelLaunch(stream, kernel, nullptr, 0, 0x200000001); }},
      {"other-card", [] { runtime->memcpyDeviceToDevice(stream, device, values, values, 1); }},
      {"core-dump", [] { rt::KernelLaunchOptions().setCoreDumpFilePath("core"); }},
      {"overtake", [] { overtake(false, 0); }},
      {"overtake-beside", [] { overtake(false, runtime->mallocDevice(device, 64) - values); }},
      {"follow", [] { overtake(true, 0); }},
      {"other-stream", [] { read_in_another_stream(false); }},
      {"other-stream-later", [] { read_in_another_stream(true); }},
      {"too-soon", [] { queue(kScale, false); }},
      {"reuse", [] { reuse_buffer(false); }},
      {"reuse-later", [] { reuse_buffer(true); }},
      {"free-early", free_before_the_wait},
      {"round-trip", round_trip},
      {"across", copy_across_blocks},
      {"abort", abort_a_hang},
      {"new-block", [] { values = runtime->mallocDevice(device, 8 << 20) + (3 << 20); }},
      {"warm", [] { launch_everywhere(false); }},
      {"cold", [] { launch_everywhere(true); }},
      {"deep", [] { launch(kGoDeep); }},
      {"deep-with-room", go_deep_with_room}};
  for (int i = 2; i < argc; ++i) {
    try {
      const auto step = steps.find(argv[i]);
      step != steps.end() ? step->second() : load(argv[i]);
    } catch (const rt::Exception& error) {
      std::cout << "caught " << error.what() << '\n';
    }
  }
}
