// Launches the kernel square.elf on a number, and prints what comes back.
#include <iostream>
#include <span>

#include "runtime/device.hpp"

int main() {
  etsim::runtime::Device device;
  const auto kernel = device.load(etsim::runtime::ElfFile::read("square.elf"));

  int64_t number = 12;
  const uint64_t address = device.allocate(sizeof number);
  device.write(address, std::as_bytes(std::span(&number, 1)));
  const auto report = device.launch(kernel, std::as_bytes(std::span(&address, 1)), {.shire_mask = 1});
  device.read(address, std::as_writable_bytes(std::span(&number, 1)));

  std::cout << number << " in " << report.cycles << " cycles\n";
  return report.succeeded() ? 0 : 1;
}
