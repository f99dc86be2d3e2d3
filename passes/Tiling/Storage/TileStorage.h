#ifndef MLAC_PASSES_TILING_STORAGE_TILESTORAGE_H
#define MLAC_PASSES_TILING_STORAGE_TILESTORAGE_H

#include "passes/Tiling/Plan/Plan.h"

namespace mlac {

// Each adds an op's checks, outputs and launches.
void planStorage(Plan &plan, mla::StoreKVOp op);
void planStorage(Plan &plan, mla::LoadKVOp op);
void planStorage(Plan &plan, mla::QuantizeOp op);
void planStorage(Plan &plan, mla::ReorderScalesOp op);

} // namespace mlac

#endif // MLAC_PASSES_TILING_STORAGE_TILESTORAGE_H
