// Opens the card and loads one kernel.
#pragma once
#include <device-layer/IDeviceLayer.h>
#include <runtime/IRuntime.h>

#include <cstdio>
#include <fstream>
#include <iterator>

struct Card {
  explicit Card(const char* path) {
    std::ifstream file(path, std::ios::binary);
    elf.assign(std::istreambuf_iterator<char>(file), {});
    kernel = runtime->loadCode(stream, reinterpret_cast<const std::byte*>(elf.data()), elf.size()).kernel_;
  }
  template <typename Arguments>
  void launch(const Arguments& arguments, const rt::KernelLaunchOptions& options) {
    runtime->kernelLaunch(stream, kernel, reinterpret_cast<const std::byte*>(&arguments), sizeof arguments,
                          options);
  }
  template <typename Value>
  Value read(const std::byte* place) {
    Value value;
    runtime->memcpyDeviceToHost(stream, place, reinterpret_cast<std::byte*>(&value), sizeof value);
    runtime->waitForStream(stream);
    return value;
  }

  std::shared_ptr<dev::IDeviceLayer> layer = dev::IDeviceLayer::createPcieDeviceLayer();
  rt::RuntimePtr runtime = rt::IRuntime::create(layer);
  rt::DeviceId device = runtime->getDevices()[0];
  rt::StreamId stream = runtime->createStream(device);
  std::vector<char> elf;
  rt::KernelId kernel;
};
