// etsim's stand-in for the vendor's runtime: the same calls, on a simulated card.
// Each call is complete when it returns, but with ETSIM_CHECK=1 a copy from the card needs its wait.
// One that is refused prints its name and throws rt::Exception.
#pragma once

#include <runtime/IProfiler.h>
#include <runtime/Types.h>

#include <chrono>

namespace dev {
class IDeviceLayer;
}

namespace rt {

class IRuntime;
using RuntimePtr = std::unique_ptr<IRuntime>;

class IRuntime {
 public:
  // Reads the ETSIM_* variables, and ends the program with status 2 if one is wrong.
  static RuntimePtr create(const std::shared_ptr<dev::IDeviceLayer>& layer, Options options = {});
  ~IRuntime();

  std::vector<DeviceId> getDevices();
  DeviceProperties getDeviceProperties(DeviceId device) const;
  IProfiler* getProfiler() const;

  StreamId createStream(DeviceId device);
  void destroyStream(StreamId stream);

  std::byte* mallocDevice(DeviceId device, size_t bytes, uint32_t alignment = kCacheLineSize);
  void freeDevice(DeviceId device, std::byte* block);
  EventId memcpyHostToDevice(StreamId stream, const std::byte* source, std::byte* destination, size_t bytes,
                             bool barrier = false);
  EventId memcpyDeviceToHost(StreamId stream, const std::byte* source, std::byte* destination, size_t bytes,
                             bool barrier = true);

  LoadCodeResult loadCode(StreamId stream, const std::byte* elf, size_t bytes);
  void unloadCode(KernelId kernel);
  EventId kernelLaunch(StreamId stream, KernelId kernel, const std::byte* arguments, size_t bytes,
                       const KernelLaunchOptions& options = {});
  EventId kernelLaunch(StreamId stream, KernelId kernel, const std::byte* arguments, size_t bytes,
                       uint64_t shires, bool barrier = true, bool flushes_l3 = false,
                       std::optional<UserTrace> trace = std::nullopt, const std::string& core_dump = "");

  bool waitForEvent(EventId event, std::chrono::seconds timeout = {});
  bool waitForStream(StreamId stream, std::chrono::seconds timeout = {});
  std::vector<StreamError> retrieveStreamErrors(StreamId stream);

  // Outside the subset. They are declared so that a client which never reaches them still builds.
  static RuntimePtr create(const std::string& socket);
  EventId memcpyHostToDevice(StreamId stream, const MemcpyList& list, bool barrier = false);
  EventId memcpyDeviceToHost(StreamId stream, const MemcpyList& list, bool barrier = true);
  EventId memcpyDeviceToDevice(StreamId from, DeviceId to, const std::byte* source, std::byte* destination,
                               size_t bytes, bool barrier = true);
  EventId memcpyDeviceToDevice(DeviceId from, StreamId to, const std::byte* source, std::byte* destination,
                               size_t bytes, bool barrier = true);
  EventId abortCommand(EventId event, std::chrono::milliseconds timeout = {});
  EventId abortStream(StreamId stream);
  void setOnStreamErrorsCallback(const StreamErrorCallback& callback);
  void setOnKernelAbortedErrorCallback(const KernelAbortedCallback& callback);
  DmaInfo getDmaInfo(DeviceId device) const;
  bool isP2PEnabled(DeviceId first, DeviceId second) const;

 private:
  struct State;
  IRuntime();

  std::unique_ptr<State> state_;
};

}  // namespace rt
