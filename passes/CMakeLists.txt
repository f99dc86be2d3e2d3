mlac_tablegen(Passes.td Passes.h.inc "-gen-pass-decls -name Mlac")

# The built-in presets, in order of preference, as {name, text} pairs.
foreach(name wide lossy own_values async_mma warp_mma wave_mma tensor_memory host grouped token_scores block_scores)
  set(path ${PROJECT_SOURCE_DIR}/presets/${name}.mlir)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(APPEND presets "{\"presets/${name}.mlir\", R\"mlir(${text})mlir\"},\n")
endforeach()
file(CONFIGURE OUTPUT Presets.inc CONTENT "@presets@" @ONLY)

add_mlac_library(MlacPasses
  Pipelines.cpp
  Lowering/Atomics.cpp
  Lowering/CPU/HostProduct.cpp
  Lowering/CPU/HostSegment.cpp
  Lowering/CPU/LowerToLoops.cpp
  Lowering/Decode.cpp
  Lowering/GPU/Boxes.cpp
  Lowering/GPU/Codes.cpp
  Lowering/GPU/Columns.cpp
  Lowering/GPU/Distribute.cpp
  Lowering/GPU/ExactBranches.cpp
  Lowering/GPU/Fold.cpp
  Lowering/GPU/GlobalMemory.cpp
  Lowering/GPU/LowerChannels.cpp
  Lowering/GPU/Packed.cpp
  Lowering/GPU/Placed.cpp
  Lowering/GPU/Products.cpp
  Lowering/GPU/ProxyFences.cpp
  Lowering/GPU/SharedMemory.cpp
  Lowering/GPU/TensorMemory.cpp
  Lowering/GPU/Thread.cpp
  Lowering/GPU/TilePatterns.cpp
  Lowering/GPU/Trace.cpp
  Lowering/LLVM/ConvertToHost.cpp
  Lowering/LLVM/ConvertToNVVM.cpp
  Lowering/LLVM/ConvertToROCDL.cpp
  Lowering/LLVM/PortableMath.cpp
  Lowering/LLVM/ToLLVM.cpp
  Lowering/RepeatItems.cpp
  Lowering/RowAddresses.cpp
  Lowering/Scalars.cpp
  Lowering/Seek.cpp
  Lowering/ThreadOps.cpp
  Numerics/ExactFallback.cpp
  Numerics/ExpandSoftmax.cpp
  Numerics/LazyRescale.cpp
  Numerics/NarrowOperands.cpp
  Numerics/NarrowWeights.cpp
  Outlining/Chains.cpp
  Outlining/Extract.cpp
  Outlining/Outline.cpp
  Outlining/Sink.cpp
  Placement/Allocate.cpp
  Placement/AssignLayouts.cpp
  Placement/Events.cpp
  Placement/Layouts.cpp
  Placement/Traces.cpp
  Placement/VerifySync.cpp
  Prepare/Decompose.cpp
  Prepare/DecomposeAttention.cpp
  Prepare/DecomposeScores.cpp
  Prepare/Factors.cpp
  Prepare/Fuse.cpp
  Prepare/Presets.cpp
  Prepare/Program.cpp
  Prepare/Reductions.cpp
  Prepare/RowExpression.cpp
  Prepare/RowForms.cpp
  Prepare/RowWise.cpp
  Prepare/SelectSchedule.cpp
  Prepare/SplitK.cpp
  Prepare/StageNames.cpp
  Prepare/VerifyProgram.cpp
  Prepare/VerifySchedule.cpp
  Schedule/BatchLoads.cpp
  Schedule/CommonOps.cpp
  Schedule/Commute.cpp
  Schedule/FusedStages.cpp
  Schedule/IssueProducts.cpp
  Schedule/Pipeline.cpp
  Schedule/RoleBuilder.cpp
  Schedule/Roles.cpp
  Schedule/SelectAtoms.cpp
  Schedule/SpecializeWarps.cpp
  Schedule/Split.cpp
  Schedule/Steps.cpp
  Schedule/TakeTurns.cpp
  Schedule/TileParts.cpp
  Schedule/Unroll.cpp
  Support/Diagnostics.cpp
  Support/Encode.cpp
  Support/Kernels.cpp
  Support/Lanes.cpp
  Support/ResumablePass.cpp
  Support/Stages.cpp
  Support/StoredRows.cpp
  Tiling/Keys.cpp
  Tiling/Lists/Compact.cpp
  Tiling/Lists/Groups.cpp
  Tiling/Lists/PlanLists.cpp
  Tiling/Lists/Sort.cpp
  Tiling/Lists/SortIndices.cpp
  Tiling/Lists/Unite.cpp
  Tiling/Plan/Kernel.cpp
  Tiling/Plan/Plan.cpp
  Tiling/Plan/PlanReader.cpp
  Tiling/Plan/PlanReduce.cpp
  Tiling/Plan/PlanScores.cpp
  Tiling/Plan/RowRules.cpp
  Tiling/Queries.cpp
  Tiling/RowTile.cpp
  Tiling/RowTiler.cpp
  Tiling/Scope.cpp
  Tiling/ScoreRanges.cpp
  Tiling/ScoreWork.cpp
  Tiling/StepTiler.cpp
  Tiling/Storage/ReorderScales.cpp
  Tiling/Storage/RowGrid.cpp
  Tiling/Storage/TileQuantize.cpp
  Tiling/Storage/TileStorage.cpp
  Tiling/Storage/Writer.cpp
  Tiling/Threads.cpp
  Tiling/Tile.cpp
  Tiling/TileMapRows.cpp
  Tiling/TileMerges.cpp
  Tiling/TileReduce.cpp
  Tiling/TileScores.cpp
  Tiling/TopK/BitPlanes.cpp
  Tiling/TopK/Entries.cpp
  Tiling/TopK/Histograms.cpp
  Tiling/TopK/TileTopK.cpp
  Tiling/TopK/TopKRow.cpp
  Tiling/Work/DistributeWork.cpp
  Tiling/Work/FixedParts.cpp
  Tiling/Work/Reciprocals.cpp
  Tiling/Work/Work.cpp
  Tiling/Work/Workload.cpp
  LINK MlacMLADialect MlacRuntimeDialect MlacTarget MlacTileDialect
       MLIRAnalysis MLIRArithToLLVM MLIRArithTransforms MLIRArithUtils
       MLIRBufferizationDialect MLIRLinalgDialect MLIRControlFlowToLLVM MLIRFuncToLLVM
       MLIRMathToLLVM MLIRMathTransforms MLIRMemRefToLLVM MLIRNVVMToLLVM
       MLIRPass MLIRSCFToControlFlow MLIRSCFTransforms MLIRTransforms
       MLIRUBToLLVM MLIRVectorToLLVM)
