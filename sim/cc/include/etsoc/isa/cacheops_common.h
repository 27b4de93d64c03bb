// The levels and modes of the caches.
#pragma once

enum cop_dest { to_L1, to_L2, to_L3, to_Mem };
enum l1d_mode { l1d_shared, l1d_split, l1d_scp };
