// The vendor's calls that the stand-in offers, on the session's card.
#include <device-layer/IDeviceLayer.h>
#include <et-trace/layout.h>
#include <fmt/core.h>
#include <runtime/IRuntime.h>

#include <cstring>
#include <map>
#include <set>
#include <utility>

#include "sim/stand_in/launch_list.hpp"
#include "sim/stand_in/session.hpp"

namespace {

namespace runtime = etsim::runtime;
namespace soc = etsim::soc;
using etsim::sim::stand_in::Session;

// Runs one call at a time, and puts the call's name on whatever it throws.
template <class Body>
auto call(std::string_view name, Body body) {
  Session& session = Session::get();
  const auto held = session.lock();
  try {
    return body(session);
  } catch (const std::exception& error) {
    session.refuse(fmt::format("IRuntime::{}", name), error.what());
  }
}

uint64_t address_of(const std::byte* pointer) { return reinterpret_cast<uint64_t>(pointer); }
std::byte* pointer_to(uint64_t address) { return reinterpret_cast<std::byte*>(address); }

void require_card(rt::DeviceId device) {
  if (device != rt::DeviceId{0}) {
    throw std::invalid_argument(fmt::format("there is no device {}", static_cast<int>(device)));
  }
}

void require_host_bytes(const std::byte* pointer, size_t bytes) {
  if (pointer == nullptr && bytes != 0) throw std::invalid_argument("the host's pointer is null");
}

void require_allocated(const runtime::Device& device, uint64_t address, uint64_t bytes) {
  if (bytes != 0 && !device.block_around(address, bytes)) {
    throw std::out_of_range(fmt::format("{} bytes at {:#x} are not inside one allocation", bytes, address));
  }
}

template <class Id, class Value>
Value& find(std::map<Id, Value>& values, Id id, std::string_view noun) {
  const auto found = values.find(id);
  if (found == values.end())
    throw std::invalid_argument(fmt::format("there is no {} {}", noun, static_cast<int>(id)));
  return found->second;
}

rt::StreamError stream_error(rt::StreamId stream, const soc::Finding& finding,
                             const runtime::LoadedKernel& kernel) {
  using enum rt::DeviceErrorCode;
  rt::StreamError error;
  rt::ErrorContext context{.type_ = 1, .hartId_ = finding.hart, .mepc_ = kernel.device_address(finding.pc)};
  if (finding.kind == soc::kDeadlock || finding.kind == soc::kCycleLimit) {
    error.errorCode_ = KernelLaunchTimeoutHang;
    context.type_ = 0;
  } else if (finding.kind == soc::kSelfAbort || finding.kind == soc::kNegativeReturn) {
    error.errorCode_ = KernelLaunchResponseUserError;
    context.type_ = finding.kind == soc::kSelfAbort ? 3 : 4;
  }
  error.stream_ = stream;
  error.errorContext_ = {context};
  error.message_ = fmt::format("{}: {}", finding.kind, finding.message);
  return error;
}

struct Kernel {
  std::shared_ptr<const runtime::KernelFile> file;
  runtime::LoadedKernel loaded;
  uint64_t block;
  std::optional<uint64_t> trace_pointer;  // where the kernel's et_printf looks for its buffer
};

// The firmware does this on the card, so it counts as no copy.
void prepare_trace(runtime::Device& device, const Kernel& kernel, const std::optional<rt::UserTrace>& trace) {
  const uint64_t buffer = trace ? trace->buffer_ : 0;
  if (trace) {
    trace_buffer_std_header_t header{};
    require_allocated(device, buffer, trace->buffer_size_);
    if (trace->buffer_size_ < sizeof header || buffer % soc::kLineBytes != 0) {
      throw std::invalid_argument("the trace buffer must start on a cache line and hold at least two");
    }
    header.capacity = (trace->buffer_size_ - sizeof header) / sizeof(trace_string_t);
    std::memcpy(device.bytes(buffer, sizeof header).data(), &header, sizeof header);
  }
  if (kernel.trace_pointer)
    std::memcpy(device.bytes(*kernel.trace_pointer, sizeof buffer).data(), &buffer, sizeof buffer);
}

}  // namespace

namespace dev {

std::unique_ptr<IDeviceLayer> IDeviceLayer::createPcieDeviceLayer(bool /*compute*/, bool management) {
  if (management)
    Session::get().refuse_outside_subset("IDeviceLayer::createPcieDeviceLayer with the service processor");
  return std::make_unique<IDeviceLayer>();
}

std::unique_ptr<IDeviceLayer> IDeviceLayer::createSysEmuDeviceLayer(const emu::SysEmuOptions& /*options*/,
                                                                    uint8_t cards) {
  if (cards != 1)
    Session::get().refuse_outside_subset("IDeviceLayer::createSysEmuDeviceLayer with several devices");
  return std::make_unique<IDeviceLayer>();
}

}  // namespace dev

namespace rt {

struct IRuntime::State {
  std::map<StreamId, std::vector<StreamError>> streams;
  std::map<KernelId, Kernel> kernels;
  std::set<uint64_t> blocks;
  etsim::sim::stand_in::LaunchList profiler;
  static inline int streams_made = 0;  // by all runtimes, since they share the card
  int kernels_made = 0;

  EventId next_event(StreamId stream, bool barrier = true) {
    find(streams, stream, "stream");
    return Session::get().read_backs().queue(stream, barrier);
  }
};

IRuntime::IRuntime() : state_(std::make_unique<State>()) {}

RuntimePtr IRuntime::create(const std::shared_ptr<dev::IDeviceLayer>& /*layer*/, Options /*options*/) {
  return call("create", [](Session&) { return RuntimePtr(new IRuntime); });
}

IRuntime::~IRuntime() {
  Session& session = Session::get();
  const auto held = session.lock();
  for (const uint64_t block : state_->blocks) session.device().free(block);
  for (const auto& [id, kernel] : state_->kernels) session.device().free(kernel.block);
  session.save_early();
}

std::vector<DeviceId> IRuntime::getDevices() { return {DeviceId{0}}; }

DeviceProperties IRuntime::getDeviceProperties(DeviceId device) const {
  return call("getDeviceProperties", [&](Session& session) {
    require_card(device);
    const soc::Config& config = session.device().config();
    return DeviceProperties{.memorySize_ = soc::kDramBase + soc::kDramBytes - soc::kHeapBase,
                            .frequency_ = config.clock.minion_mhz,
                            .availableShires_ = config.chip.shires,
                            .computeMinionShireMask_ = session.device().shire_mask(),
                            .cacheLineSize_ = soc::kLineBytes};
  });
}

IProfiler* IRuntime::getProfiler() const { return &state_->profiler; }

StreamId IRuntime::createStream(DeviceId device) {
  return call("createStream", [&](Session&) {
    require_card(device);
    return state_->streams.try_emplace(StreamId{State::streams_made++}).first->first;
  });
}

void IRuntime::destroyStream(StreamId stream) {
  call("destroyStream", [&](Session&) {
    find(state_->streams, stream, "stream");
    state_->streams.erase(stream);
  });
}

std::byte* IRuntime::mallocDevice(DeviceId device, size_t bytes, uint32_t alignment) {
  return call("mallocDevice", [&](Session& session) {
    require_card(device);
    // The vendor's allocator gives whole pages, and a program may use them to their end.
    constexpr uint64_t kPage = runtime::Device::kPageBytes;
    const uint64_t pages = (std::min<uint64_t>(bytes, soc::kDramBytes) + kPage - 1) / kPage;
    const uint64_t block = session.device().allocate(
        pages * kPage, std::has_single_bit(alignment) ? std::max<uint64_t>(alignment, kPage) : alignment);
    return pointer_to(*state_->blocks.insert(block).first);
  });
}

void IRuntime::freeDevice(DeviceId device, std::byte* block) {
  call("freeDevice", [&](Session& session) {
    require_card(device);
    if (state_->blocks.erase(address_of(block)) == 0) {
      throw std::invalid_argument(fmt::format("{:#x} is not a block from mallocDevice", address_of(block)));
    }
    session.device().free(address_of(block));
  });
}

EventId IRuntime::memcpyHostToDevice(StreamId stream, const std::byte* source, std::byte* destination,
                                     size_t bytes, bool barrier) {
  return call("memcpyHostToDevice", [&](Session& session) {
    const EventId event = state_->next_event(stream, barrier);
    require_host_bytes(source, bytes);
    require_allocated(session.device(), address_of(destination), bytes);
    if (bytes != 0) session.device().write(address_of(destination), {source, bytes});
    session.note_queued(event);
    return event;
  });
}

EventId IRuntime::memcpyDeviceToHost(StreamId stream, const std::byte* source, std::byte* destination,
                                     size_t bytes, bool barrier) {
  return call("memcpyDeviceToHost", [&](Session& session) {
    const EventId event = state_->next_event(stream, barrier);
    require_host_bytes(destination, bytes);
    require_allocated(session.device(), address_of(source), bytes);
    if (bytes != 0) session.read_back(event, address_of(source), {destination, bytes});
    session.note_queued(event);
    return event;
  });
}

LoadCodeResult IRuntime::loadCode(StreamId stream, const std::byte* elf, size_t bytes) {
  return call("loadCode", [&](Session& session) {
    const EventId event = state_->next_event(stream);
    require_host_bytes(elf, bytes);
    const auto file = session.kernel_files().add({elf, bytes});
    const runtime::LoadedKernel loaded = session.device().load(file->elf);
    const uint64_t block = std::prev(session.device().blocks().upper_bound(loaded.entry))->first;
    std::optional<uint64_t> trace_pointer = file->elf.find_symbol("etsim_trace_buffer");
    if (trace_pointer) trace_pointer = loaded.device_address(*trace_pointer);
    const KernelId id{state_->kernels_made++};
    state_->kernels.emplace(id, Kernel{file, loaded, block, trace_pointer});
    return LoadCodeResult{event, id, pointer_to(block)};
  });
}

void IRuntime::unloadCode(KernelId kernel) {
  call("unloadCode", [&](Session& session) {
    session.device().free(find(state_->kernels, kernel, "kernel").block);
    state_->kernels.erase(kernel);
  });
}

EventId IRuntime::kernelLaunch(StreamId stream, KernelId kernel, const std::byte* arguments, size_t bytes,
                               const KernelLaunchOptions& options) {
  return call("kernelLaunch", [&](Session& session) {
    const EventId event = state_->next_event(stream);
    const Kernel& code = find(state_->kernels, kernel, "kernel");
    require_host_bytes(arguments, bytes);
    const uint64_t card = session.device().shire_mask();
    if (options.shires_ == 0 || (options.shires_ & ~card) != 0) {
      throw std::invalid_argument(
          fmt::format("the shire mask {:#x} is not a part of the card's, {:#x}", options.shires_, card));
    }
    prepare_trace(session.device(), code, options.trace_);
    runtime::LaunchRequest request{
        code.file, code.loaded, {}, {arguments, bytes}, static_cast<uint32_t>(options.shires_)};
    if (const auto& trace = options.trace_)
      request.prints = {trace->buffer_, trace->buffer_ + trace->buffer_size_};
    const runtime::LaunchReport& report = session.launch(std::move(request)).device;
    session.note_queued(event);
    if (!report.succeeded())
      state_->streams[stream].push_back(stream_error(stream, report.findings.front(), code.loaded));
    return event;
  });
}

EventId IRuntime::kernelLaunch(StreamId stream, KernelId kernel, const std::byte* arguments, size_t bytes,
                               uint64_t shires, bool barrier, bool flushes_l3, std::optional<UserTrace> trace,
                               const std::string& core_dump) {
  KernelLaunchOptions options;
  options.setShireMask(shires);
  options.setBarrier(barrier);
  options.setFlushL3(flushes_l3);
  options.setCoreDumpFilePath(core_dump);
  options.trace_ = trace;
  return kernelLaunch(stream, kernel, arguments, bytes, options);
}

bool IRuntime::waitForEvent(EventId event, std::chrono::seconds /*timeout*/) {
  call("waitForEvent", [&](Session& session) {
    session.read_backs().wait(event);
    session.note_wait(event);
  });
  return true;
}

bool IRuntime::waitForStream(StreamId stream, std::chrono::seconds /*timeout*/) {
  call("waitForStream", [&](Session& session) {
    find(state_->streams, stream, "stream");
    session.read_backs().wait(stream);
    session.note_wait(std::nullopt);
  });
  return true;
}

std::vector<StreamError> IRuntime::retrieveStreamErrors(StreamId stream) {
  return call("retrieveStreamErrors",
              [&](Session&) { return std::exchange(find(state_->streams, stream, "stream"), {}); });
}

}  // namespace rt
