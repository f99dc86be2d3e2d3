// The `mla_tile` dialect, by op family.

include "dialect/Tile/PlanOps.td"
include "dialect/Tile/KernelOps.td"
include "dialect/Tile/WorkOps.td"
include "dialect/Tile/ComputeOps.td"
include "dialect/Tile/ProductOps.td"
include "dialect/Tile/CodeOps.td"
include "dialect/Tile/MemoryOps.td"
include "dialect/Tile/AtomicOps.td"
include "dialect/Tile/ChannelOps.td"
include "dialect/Tile/ThreadOps.td"
