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
      {"overrun", [&] { runtime->memcpyHostToDevice(stream, bytes_of(host.data()), values + 1, kBytes); }},
      {"free-inside", [] { runtime->freeDevice(device, values + 64); }},
      {"master-shire", [] { runtime->kernelLaunch(stream, kernel, nullptr, 0, 0x100000001); }},
      {"abort-stream", [] { runtime->abortStream(stream); }},
      {"flush-l3", [] { rt::KernelLaunchOptions().setFlushL3(true); }}};
  for (int i = 2; i < argc; ++i) {
    try {
      const auto step = steps.find(argv[i]);
      step != steps.end() ? step->second() : load(argv[i]);
    } catch (const rt::Exception& error) {
      std::cout << "caught " << error.what() << '\n';
    }
  }
}
