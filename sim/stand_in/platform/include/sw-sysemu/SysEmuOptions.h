// Clients fill this in whether or not they use the vendor's emulator. etsim reads none of it.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace emu {

struct SysEmuOptions {
  std::string executablePath, runDir, logFile;
  std::string bootromTrampolineToBL2ElfPath, spBL2ElfPath;
  std::string machineMinionElfPath, masterMinionElfPath, workerMinionElfPath;
  std::string puUart0Path, puUart1Path, spUart0Path, spUart1Path;
  std::vector<std::string> additionalOptions;
  uint64_t maxCycles = std::numeric_limits<uint64_t>::max();
  uint64_t minionShiresMask = 0;
  bool startGdb = false;
  bool memcheck = false;
};

}  // namespace emu
