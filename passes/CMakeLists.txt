mlac_tablegen(Passes.td Passes.h.inc "-gen-pass-decls -name Mlac")

# The built-in presets, in order of preference, as {name, text} pairs.
foreach(name lossy own_values async_mma warp_mma wave_mma tensor_memory host token_scores block_scores)
  set(path ${PROJECT_SOURCE_DIR}/presets/${name}.mlir)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(APPEND presets "{\"presets/${name}.mlir\", R\"mlir(${text})mlir\"},\n")
endforeach()
file(CONFIGURE OUTPUT Presets.inc CONTENT "@presets@" @ONLY)

add_mlac_library(MlacPasses
  Diagnostics.cpp
  Kernels.cpp
  Lanes.cpp
  Pipelines.cpp
  ResumablePass.cpp
  Lowering/Atomics.cpp
  Lowering/Boxes.cpp
  Lowering/Codes.cpp
  Lowering/ConvertToHost.cpp
  Lowering/ConvertToNVVM.cpp
  Lowering/ConvertToROCDL.cpp
  Lowering/Decode.cpp
  Lowering/Distribute.cpp
  Lowering/Fold.cpp
  Lowering/GlobalMemory.cpp
  Lowering/HostProduct.cpp
  Lowering/HostSegment.cpp
  Lowering/LowerChannels.cpp
  Lowering/LowerToLoops.cpp
  Lowering/Packed.cpp
  Lowering/Placed.cpp
  Lowering/PortableMath.cpp
  Lowering/Products.cpp
  Lowering/ProxyFences.cpp
  Lowering/RareProducts.cpp
  Lowering/RowAddresses.cpp
  Lowering/Scalars.cpp
  Lowering/Seek.cpp
  Lowering/SharedMemory.cpp
  Lowering/TensorMemory.cpp
  Lowering/Thread.cpp
  Lowering/ThreadOps.cpp
  Lowering/TilePatterns.cpp
  Lowering/ToLLVM.cpp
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
  Schedule/CommonOps.cpp
  Schedule/IssueProducts.cpp
  Schedule/Pipeline.cpp
  Schedule/RoleBuilder.cpp
  Schedule/Roles.cpp
  Schedule/SelectAtoms.cpp
  Schedule/SpecializeWarps.cpp
  Schedule/Steps.cpp
  Tiling/Commute.cpp
  Tiling/Encode.cpp
  Tiling/ExpandSoftmax.cpp
  Tiling/Factors.cpp
  Tiling/Kernel.cpp
  Tiling/Keys.cpp
  Tiling/Merge.cpp
  Tiling/MergeSplits.cpp
  Tiling/Plan.cpp
  Tiling/PlanAttention.cpp
  Tiling/PlanReader.cpp
  Tiling/PlanScores.cpp
  Tiling/Presets.cpp
  Tiling/Program.cpp
  Tiling/Queries.cpp
  Tiling/Reciprocals.cpp
  Tiling/ReorderScales.cpp
  Tiling/Results.cpp
  Tiling/RowGrid.cpp
  Tiling/RowRules.cpp
  Tiling/Scope.cpp
  Tiling/ScoreRanges.cpp
  Tiling/ScoreWork.cpp
  Tiling/SelectSchedule.cpp
  Tiling/Selection.cpp
  Tiling/Split.cpp
  Tiling/SplitK.cpp
  Tiling/Splitter.cpp
  Tiling/StoredRows.cpp
  Tiling/Threads.cpp
  Tiling/Tile.cpp
  Tiling/TileAttention.cpp
  Tiling/TileCombine.cpp
  Tiling/TileQuantize.cpp
  Tiling/TileScores.cpp
  Tiling/TileStorage.cpp
  Tiling/TileTopK.cpp
  Tiling/Unroll.cpp
  Tiling/VerifySchedule.cpp
  Tiling/Work.cpp
  Tiling/Writer.cpp
  LINK MlacMLADialect MlacRuntimeDialect MlacTarget MlacTileDialect
       MLIRAnalysis MLIRArithToLLVM MLIRArithTransforms MLIRArithUtils
       MLIRControlFlowToLLVM MLIRFuncToLLVM
       MLIRMathToLLVM MLIRMathTransforms MLIRMemRefToLLVM MLIRNVVMToLLVM
       MLIRPass MLIRSCFToControlFlow MLIRSCFTransforms MLIRTransforms
       MLIRUBToLLVM MLIRVectorToLLVM)
