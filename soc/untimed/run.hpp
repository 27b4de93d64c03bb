// A launch for its results alone.
#pragma once

#include "soc/isa/program.hpp"
#include "soc/launch.hpp"
#include "soc/machine.hpp"

namespace etsim::soc::untimed {

class Engine {
 public:
  Engine();
  ~Engine();

  // It leaves the tags of `machine`'s L3 much as a timed launch would.
  LaunchResult run(const Launch& launch, const isa::Program& program, const Config& config,
                   const AddressSpace& memory, uint64_t cycles_before_launch, Machine& machine,
                   WorkerPool& workers);

 private:
  // Kept from launch to launch: the heap cannot reuse such large aligned blocks once small ones lie between.
  struct Storage;
  std::unique_ptr<Storage> storage_;
};

}  // namespace etsim::soc::untimed
