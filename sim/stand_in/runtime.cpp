// The vendor's calls that the stand-in offers, on the session's card.
#include <device-layer/IDeviceLayer.h>
#include <fmt/core.h>
#include <runtime/IRuntime.h>

#include <cstring>
#include <map>
#include <set>
#include <utility>

#include "sim/stand_in/firmware.hpp"
#include "sim/stand_in/profiler.hpp"
#include "sim/stand_in/session.hpp"

namespace {

namespace runtime = etsim::runtime;
namespace soc = etsim::soc;
using namespace etsim::sim::stand_in;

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
  if (bytes != 0 && !device.is_allocated(address, bytes)) {
    throw std::out_of_range(fmt::format("{} bytes at {:#x} are not all allocated", bytes, address));
  }
}

template <class Id, class Value>
Value& find(std::map<Id, Value>& values, Id id, std::string_view noun) {
  const auto found = values.find(id);
  if (found == values.end())
    throw std::invalid_argument(fmt::format("there is no {} {}", noun, static_cast<int>(id)));
  return found->second;
}

struct Kernel {
  std::shared_ptr<const runtime::KernelFile> file;
  runtime::LoadedKernel loaded;
  soc::AddressRange block;
};

void require_within_limits(const rt::MemcpyList& list) {
  const rt::DmaInfo limits;
  if (list.operations_.size() > limits.maxElementCount_ ||
      std::ranges::any_of(list.operations_,
                          [&](const auto& part) { return part.size_ > limits.maxElementSize_; })) {
    throw std::invalid_argument(fmt::format("a list may have {} parts of up to {} MiB",
                                            limits.maxElementCount_, limits.maxElementSize_ >> 20));
  }
}

CardUse copy_in(runtime::Device& device, const HostBuffer& buffer, uint64_t address) {
  std::vector<std::byte> moved(buffer.move ? buffer.place.size() : 0);
  if (buffer.move) buffer.move(buffer.place.data(), moved.data(), moved.size(), rt::CmaCopyType::TO_CMA);
  const std::span<const std::byte> bytes = buffer.move ? moved : buffer.place;
  const bool changes =
      std::memcmp(bytes.data(), device.bytes(address, bytes.size()).data(), bytes.size()) != 0;
  device.write(address, bytes);
  return {{address, address + bytes.size()}, changes};
}

CardUse copy_out(runtime::Device& device, HostBuffer& buffer, uint64_t address) {
  const std::span<const std::byte> bytes = device.read_in_place(address, buffer.place.size());
  buffer.arriving.assign(bytes.begin(), bytes.end());
  return {{address, address + bytes.size()}};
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
  CallProfiler profiler;
  StreamErrorCallback on_error;
  KernelAbortedCallback on_abort;
  std::vector<std::shared_future<void>> callbacks;
  static inline int streams_made = 0;  // by all runtimes, since they share the card
  int kernels_made = 0;

  EventId queue(const std::shared_ptr<Command>& command, uint64_t cycles, std::span<const CardUse> uses) {
    std::string name(command->call.function);
    name[0] = static_cast<char>(std::toupper(name[0]));
    Session::get().queue(command, cycles, uses);
    profiler.note_command(*command, name);
    return command->event();
  }

  EventId copy(Command command, const MemcpyList& list, const CmaCopyFunction& move, bool is_list);
  void fail(Command& launch, const StreamError& error);
  bool wait(const Call& wait, std::chrono::seconds timeout, const std::function<Commands(Session&)>& covered);
  EventId abort(const Call& abort, const std::function<Commands(Session&)>& covered);
};

EventId IRuntime::State::copy(Command command, const MemcpyList& list, const CmaCopyFunction& move,
                              bool is_list) {
  return call(command.call.function, [&](Session& session) {
    runtime::Device& device = session.device();
    const bool to_card = command.kind == Command::copy_in;
    find(streams, command.stream, "stream");
    if (is_list) require_within_limits(list);
    for (const auto& [source, destination, bytes] : list.operations_) {
      if (!move) require_host_bytes(to_card ? source : destination, bytes);
      require_allocated(device, address_of(to_card ? destination : source), bytes);
    }
    std::vector<CardUse> uses;
    uint64_t all_bytes = 0;
    for (const auto& [source, destination, bytes] : list.operations_) {
      if (bytes == 0) continue;
      command.buffers.push_back({{to_card ? source : destination, bytes}, move});
      uses.push_back(to_card ? copy_in(device, command.buffers.back(), address_of(destination))
                             : copy_out(device, command.buffers.back(), address_of(source)));
      all_bytes += bytes;
    }
    return queue(std::make_shared<Command>(std::move(command)),
                 device.cycles_of(device.config().host.copy_picoseconds(all_bytes, to_card) / 1000), uses);
  });
}

// As in the vendor's runtime, callbacks have a thread of their own, and the launch's event follows them.
void IRuntime::State::fail(Command& launch, const StreamError& error) {
  runtime::Device& device = Session::get().device();
  const bool tells_of_abort = on_abort && error.errorCode_ == DeviceErrorCode::KernelLaunchHostAborted;
  if (!on_error && streams.contains(launch.stream)) streams.at(launch.stream).push_back(error);
  if (!on_error && !tells_of_abort) return;
  const auto contexts = std::as_bytes(std::span(error.errorContext_.value()));
  const uint64_t block = tells_of_abort ? device.allocate(contexts.size()) : 0;
  if (tells_of_abort) std::ranges::copy(contexts, device.bytes(block, contexts.size()).begin());
  const auto release = [block] {
    call("freeDevice", [&](Session& session) { session.device().free(block); });
  };
  const auto tell = [=, event = launch.event(), size = contexts.size(), failed = on_error,
                     aborted = on_abort] {
    if (failed) failed(event, error);
    if (tells_of_abort) aborted(event, pointer_to(block), size, release);
  };
  callbacks.push_back(launch.callbacks = std::async(std::launch::async, tell).share());
}

bool IRuntime::State::wait(const Call& wait, std::chrono::seconds timeout,
                           const std::function<Commands(Session&)>& covered) {
  Commands commands;
  const bool has_ended = call(wait.function, [&](Session& session) {
    commands = covered(session);
    for (const std::shared_ptr<Command>& command : commands) {
      if (command->end_hang && timeout < kLongestWait) return false;
      if (command->end_hang) std::exchange(command->end_hang, {})(false);
    }
    const uint64_t since = session.streams().now();
    session.complete(commands, wait);
    profiler.note_wait(wait.function == "waitForEvent" ? "WaitForEvent" : "WaitForStream", since);
    return true;
  });
  for (const std::shared_ptr<Command>& command : commands) {
    if (has_ended && command->callbacks.valid()) command->callbacks.get();
  }
  return has_ended;
}

EventId IRuntime::State::abort(const Call& abort, const std::function<Commands(Session&)>& covered) {
  return call(abort.function, [&](Session& session) {
    const Commands commands = covered(session);
    for (const std::shared_ptr<Command>& command : commands) {
      if (command->end_hang) std::exchange(command->end_hang, {})(true);
    }
    return commands.empty() ? session.streams().unused_event() : commands.back()->event();
  });
}

IRuntime::IRuntime() : state_(std::make_unique<State>()) {}

RuntimePtr IRuntime::create(const std::shared_ptr<dev::IDeviceLayer>& /*layer*/, Options /*options*/) {
  return call("create", [](Session&) { return RuntimePtr(new IRuntime); });
}

IRuntime::~IRuntime() {
  for (const std::shared_future<void>& callback : state_->callbacks) callback.wait();
  Session& session = Session::get();
  const auto held = session.lock();
  for (const uint64_t block : state_->blocks) session.device().free(block);
  for (const auto& [id, kernel] : state_->kernels) session.device().free(kernel.block.begin);
  session.save_early();
}

std::vector<DeviceId> IRuntime::getDevices() { return {DeviceId{0}}; }

DeviceProperties IRuntime::getDeviceProperties(DeviceId device) const {
  return call("getDeviceProperties", [&](Session& session) {
    require_card(device);
    const soc::Config& config = session.device().config();
    const auto in_all = [](uint32_t kib) { return static_cast<uint16_t>(kib * soc::kShires >> 10); };
    const uint64_t bytes = soc::kDramBase + soc::kDramBytes - soc::kHeapBase;
    return DeviceProperties{.frequency_ = config.clock.minion_mhz,
                            .availableShires_ = config.chip.shires,
                            .memoryBandwidth_ = 128'000,  // the card's claim, which no kernel reaches
                            .memorySize_ = bytes,
                            .l3Size_ = in_all(config.l3.kib),
                            .l2shireSize_ = in_all(config.l2.kib),
                            .l2scratchpadSize_ = in_all(config.l2.scratchpad_kib),
                            .computeMinionShireMask_ = session.device().shire_mask(),
                            .localDRAMBaseAddress_ = soc::kHeapBase,
                            .onPkgDRAMBaseAddress_ = soc::kHeapBase,
                            .localDRAMSize_ = bytes};
  });
}

DmaInfo IRuntime::getDmaInfo(DeviceId device) const {
  call("getDmaInfo", [&](Session&) { require_card(device); });
  return {};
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
    session.device().spoil({block, block + pages * kPage});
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
                                     size_t bytes, bool barrier, const CmaCopyFunction& move, Caller caller) {
  return state_->copy({Command::copy_in, {"memcpyHostToDevice", caller}, stream, barrier},
                      {{{const_cast<std::byte*>(source), destination, bytes}}}, move, false);
}

EventId IRuntime::memcpyDeviceToHost(StreamId stream, const std::byte* source, std::byte* destination,
                                     size_t bytes, bool barrier, const CmaCopyFunction& move, Caller caller) {
  return state_->copy({Command::copy_out, {"memcpyDeviceToHost", caller}, stream, barrier},
                      {{{const_cast<std::byte*>(source), destination, bytes}}}, move, false);
}

EventId IRuntime::memcpyHostToDevice(StreamId stream, const MemcpyList& list, bool barrier,
                                     const CmaCopyFunction& move, Caller caller) {
  return state_->copy({Command::copy_in, {"memcpyHostToDevice", caller}, stream, barrier}, list, move, true);
}

EventId IRuntime::memcpyDeviceToHost(StreamId stream, const MemcpyList& list, bool barrier,
                                     const CmaCopyFunction& move, Caller caller) {
  return state_->copy({Command::copy_out, {"memcpyDeviceToHost", caller}, stream, barrier}, list, move, true);
}

LoadCodeResult IRuntime::loadCode(StreamId stream, const std::byte* elf, size_t bytes, Caller caller) {
  return call("loadCode", [&](Session& session) {
    runtime::Device& device = session.device();
    find(state_->streams, stream, "stream");
    require_host_bytes(elf, bytes);
    const auto file = session.kernel_files().add({elf, bytes});
    file->elf.require_loadable();
    const runtime::LoadedKernel loaded = device.load(file->elf);
    const soc::AddressRange block = device.block_around(loaded.entry, 1).value();
    const KernelId id{state_->kernels_made++};
    state_->kernels.emplace(id, Kernel{file, loaded, block});
    const auto load =
        std::make_shared<Command>(Command{Command::copy_in, {"loadCode", caller}, stream, false});
    const uint64_t cycles =
        device.cycles_of(device.config().host.copy_picoseconds(block.size(), true) / 1000);
    return LoadCodeResult{state_->queue(load, cycles, {{{block, true}}}), id, pointer_to(block.begin)};
  });
}

void IRuntime::unloadCode(KernelId kernel) {
  call("unloadCode", [&](Session& session) {
    session.device().free(find(state_->kernels, kernel, "kernel").block.begin);
    state_->kernels.erase(kernel);
  });
}

EventId IRuntime::kernelLaunch(StreamId stream, KernelId kernel, const std::byte* arguments, size_t bytes,
                               const KernelLaunchOptions& options, Caller caller) {
  return call("kernelLaunch", [&](Session& session) {
    runtime::Device& device = session.device();
    find(state_->streams, stream, "stream");
    const Kernel& code = find(state_->kernels, kernel, "kernel");
    require_host_bytes(arguments, bytes);
    const uint64_t shires = options.shires_;
    if ((shires & device.shire_mask()) == 0 ||
        (shires & ~(device.shire_mask() | uint64_t{1} << soc::kMasterShire)) != 0) {
      throw std::invalid_argument(fmt::format("the shire mask {:#x} is not a part of the card's, {:#x}",
                                              shires, device.shire_mask()));
    }
    const std::optional<UserTrace>& trace = options.trace_;
    const soc::FirmwareOptions firmware{
        options.stacks_ ? stacks_in(device, options.stacks_->first, options.stacks_->second, shires)
                        : soc::Stacks(),
        trace ? tracing_of(device, *trace) : soc::Tracing(), options.flushes_l3_};
    std::vector<CardUse> uses{{code.loaded.code}};
    const runtime::LaunchReport& report =
        session.launch({code.file, code.loaded, {}, {arguments, bytes}, shires, ~0U, firmware}, uses).device;
    if (trace) {
      const soc::AddressRange buffer{trace->buffer_, trace->buffer_ + trace->buffer_size_};
      fill_trace_buffer(device.pages(buffer), firmware.tracing, report.traces);
      session.note_firmware_write(buffer);
      uses.push_back({buffer, true});
    }

    // Arguments that need a copy of their own force a barrier.
    const size_t inline_bytes =
        bytes + (trace ? sizeof *trace : 0) + (options.stacks_ ? sizeof(uint64_t) : 0);
    const bool barrier = options.barrier_ || inline_bytes > runtime::Device::kInlineArgumentBytes;
    const auto launch =
        std::make_shared<Command>(Command{Command::launch, {"kernelLaunch", caller}, stream, barrier});
    launch->call.kernel = code.file->name;
    const EventId event = state_->queue(launch, report.launch_cycles + report.cycles, uses);
    if (report.succeeded()) return event;
    StreamError error = stream_error(report, launch->end);
    error.stream_ = stream;
    if (error.errorCode_ != DeviceErrorCode::KernelLaunchTimeoutHang) {
      state_->fail(*launch, error);
      return event;
    }
    launch->end_hang = [state = state_.get(), command = launch.get(), error](bool is_aborted) mutable {
      if (is_aborted) mark_as_aborted(error);
      state->fail(*command, error);
    };
    return event;
  });
}

EventId IRuntime::kernelLaunch(StreamId stream, KernelId kernel, const std::byte* arguments, size_t bytes,
                               uint64_t shires, bool barrier, bool flushes_l3, std::optional<UserTrace> trace,
                               const std::string& core_dump, Caller caller) {
  KernelLaunchOptions options;
  options.setShireMask(shires);
  options.setBarrier(barrier);
  options.setFlushL3(flushes_l3);
  options.setCoreDumpFilePath(core_dump);
  options.trace_ = trace;
  return kernelLaunch(stream, kernel, arguments, bytes, options, caller);
}

bool IRuntime::waitForEvent(EventId event, std::chrono::seconds timeout, Caller caller) {
  return state_->wait({"waitForEvent", caller}, timeout,
                      [&](Session& session) { return session.streams().covered_by(event); });
}

bool IRuntime::waitForStream(StreamId stream, std::chrono::seconds timeout, Caller caller) {
  return state_->wait({"waitForStream", caller}, timeout, [&](Session& session) {
    find(state_->streams, stream, "stream");
    return session.streams().covered_by(stream);
  });
}

EventId IRuntime::abortCommand(EventId event, std::chrono::milliseconds /*timeout*/, Caller caller) {
  return state_->abort({"abortCommand", caller},
                       [&](Session& session) { return session.streams().covered_by(event); });
}

EventId IRuntime::abortStream(StreamId stream, Caller caller) {
  return state_->abort({"abortStream", caller}, [&](Session& session) {
    find(state_->streams, stream, "stream");
    return session.streams().covered_by(stream);
  });
}

void IRuntime::setOnStreamErrorsCallback(StreamErrorCallback callback) {
  call("setOnStreamErrorsCallback", [&](Session&) { state_->on_error = std::move(callback); });
}

void IRuntime::setOnKernelAbortedErrorCallback(const KernelAbortedCallback& callback) {
  call("setOnKernelAbortedErrorCallback", [&](Session&) { state_->on_abort = callback; });
}

std::vector<StreamError> IRuntime::retrieveStreamErrors(StreamId stream) {
  return call("retrieveStreamErrors",
              [&](Session&) { return std::exchange(find(state_->streams, stream, "stream"), {}); });
}

}  // namespace rt
