// etsim's stand-in for the vendor's device layer. Either factory gives the one simulated card.
#pragma once

#include <sw-sysemu/SysEmuOptions.h>

#include <cstdint>
#include <memory>

namespace dev {

class IDeviceLayer {
 public:
  static std::unique_ptr<IDeviceLayer> createPcieDeviceLayer(bool compute = true, bool management = false);
  static std::unique_ptr<IDeviceLayer> createSysEmuDeviceLayer(const emu::SysEmuOptions& options,
                                                               uint8_t cards = 1);

  int getDevicesCount() const { return 1; }
};

}  // namespace dev
