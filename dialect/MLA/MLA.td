// The `mla` dialect, by op family.

include "dialect/MLA/ViewOps.td"
include "dialect/MLA/AttentionOps.td"
include "dialect/MLA/IndexOps.td"
include "dialect/MLA/StorageOps.td"
include "dialect/MLA/RowOps.td"
include "dialect/MLA/OnlineReduceOps.td"
include "dialect/MLA/SoftmaxOps.td"
