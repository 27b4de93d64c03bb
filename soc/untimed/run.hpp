// A launch for its results alone.
#pragma once

#include <memory>
#include <span>

#include "soc/arch/address_space.hpp"
#include "soc/config.hpp"
#include "soc/isa/program.hpp"
#include "soc/launch.hpp"
#include "soc/support/worker_pool.hpp"
#include "soc/untimed/translator.hpp"

namespace etsim::soc::untimed {

// Takes the lines that would have reached the L3, in order. Bit 0 marks a write.
using WarmL3 = std::function<void(std::span<const uint64_t> traffic)>;

class Engine {
 public:
  Engine();
  ~Engine();

  LaunchResult run(const Launch& launch, const isa::Program& program, Translator* translator,
                   const Config& config, const AddressSpace& memory, uint64_t cycles_before_launch,
                   const WarmL3& warm_l3, WorkerPool& workers);

 private:
  // Kept from launch to launch: the heap cannot reuse such large aligned blocks once small ones lie between.
  struct Storage;
  std::unique_ptr<Storage> storage_;
};

}  // namespace etsim::soc::untimed
