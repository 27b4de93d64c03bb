// Where the shires lie on the mesh. The map was found by marty1885, from latencies.
#pragma once

#include <array>

#include "soc/memory_map.hpp"

namespace etsim::soc::mesh_map {

inline constexpr int kColumns = 6;
inline constexpr int kRows = 8;
inline constexpr int kOther = -1;  // the spare, I/O and PCIe shires only route
inline constexpr int kMemory = kMasterShire + 1;

// Shires by their logical number, and the memory shires from kMemory up.
// clang-format off
inline constexpr std::array<std::array<int, kColumns>, kRows> kNodes{{
    {kOther, kMemory + 0, kMemory + 1, kMemory + 2, kMemory + 3, kOther},
    {0,      24,          9,           25,          2,           11},
    {8,      16,          1,           17,          10,          19},
    {3,      4,           13,          14,          18,          27},
    {32,     12,          21,          22,          26,          kOther},
    {kOther, 20,          29,          30,          15,          23},
    {kOther, 28,          5,           6,           7,           31},
    {kOther, kMemory + 4, kMemory + 5, kMemory + 6, kMemory + 7, kOther},
}};
// clang-format on

inline constexpr unsigned kLinks = 4 * kColumns * kRows;

// The link that leaves a node along x or y, towards the higher coordinate or the lower.
constexpr unsigned link_from(int x, int y, bool along_x, bool forward) {
  return 4 * (y * kColumns + x) + (along_x ? 2 : 0) + (forward ? 1 : 0);
}

}  // namespace etsim::soc::mesh_map
