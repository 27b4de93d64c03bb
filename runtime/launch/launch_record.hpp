// What is kept of a launch, whoever asked for it.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "runtime/launch/work.hpp"
#include "soc/timing/observer.hpp"

namespace etsim::runtime {

inline constexpr const char* kBuiltIn = "built in";

struct KernelFile {
  std::string name;
  ElfFile elf;
  std::string origin = kBuiltIn;  // or its path, or "program"

  bool built_in() const { return origin == kBuiltIn; }
};

// What one reference made of a launch.
struct PathCheck {
  double seconds = 0;
  double error = 0;  // the chip's NMSE against it, the largest among the launch's outputs

  PathCheck& operator+=(const PathCheck& more) {
    seconds += more.seconds;
    error = std::max(error, more.error);
    return *this;
  }
};

// How exact one result of a launch is.
struct ResultError {
  std::vector<std::string> nodes;  // that went into it
  double error = 0;                // the largest NMSE against any path
  double rounding_error = 0;       // the NMSE that a kernel of full precision may have
};

// Where the cycles of a launch or a phase come from.
struct Sample {
  bool timed = true;       // else, in a sampled run, it is credited those of its kind
  bool shortened = false;  // they follow from the timing of its start, its own or its kind's
  uint32_t kind = 0;       // from 1, in a sampled run
};

struct PhaseRecord : Sample {
  std::string name;  // of the last node that it computes
  std::string kernels;
  uint64_t cycles = 0;  // 0 when untimed
};

// What only a launch whose tensors are known has.
struct Validation {
  std::vector<PhaseRecord> phases;  // of the resident kernel
  bool validated = false;
  std::vector<PathCheck> checks;  // if so, one for each of the run's paths
  bool replayed = false;          // what no reference has judged was compared with a recording
  std::vector<ResultError> results;
  std::string failure;  // names the node and what went wrong; empty if the launch passed
  std::optional<uint64_t> wrong_address = {};  // of the element that it names, if the kernel is to blame
};

struct LaunchRecord : Validation, Sample {
  std::string name;
  std::string kernel;
  std::shared_ptr<const KernelFile> file;
  std::vector<std::string> nodes;  // the names of all that it computes
  std::string fallback;            // why another kernel ran than was asked for; else empty
  LaunchReport device;             // its findings have link addresses
  std::shared_ptr<const Work> work;
  uint64_t timed_instructions = 0;
  bool simulated = true;                     // else the cache had all of it
  std::optional<soc::Site> last_store = {};  // to the wrong element, at its link address

  bool passed() const { return failure.empty() && device.succeeded(); }
};

}  // namespace etsim::runtime
