// Moves the `mla` ops of another compiler's functions into programs.

#include "dialect/MLA/Scores.h"
#include "dialect/Runtime/Runtime.h"
#include "mlir/Analysis/TopologicalSortUtils.h"
#include "mlir/IR/RegionKindInterface.h"
#include "passes/Outlining/Extract.h"
#include "passes/Outlining/Sink.h"
#include "passes/Passes.h"

using namespace mlir;

namespace mlac {

#define GEN_PASS_DEF_OUTLINE
#include "passes/Passes.h.inc"

constexpr StringLiteral kProgramsName = "mla_programs";

OwningOpRef<ModuleOp> takePrograms(ModuleOp module) {
  auto programs = module.lookupSymbol<ModuleOp>(kProgramsName);
  if (programs)
    programs->remove();
  return programs;
}

static void collectMlaOps(Operation *parent, SmallVector<Operation *> &ops) {
  for (Region &region : parent->getRegions())
    for (Block *block : getBlocksSortedByDominance(region))
      for (Operation &op : *block)
        if (isMlaOp(&op))
          ops.push_back(&op);
        else
          collectMlaOps(&op, ops);
}

/// Each comes after the ops whose results it uses.
static SmallVector<Operation *> getMlaOps(ModuleOp module) {
  SmallVector<Operation *> ops;
  collectMlaOps(module, ops);
  return ops;
}

static LogicalResult verifyOutlinable(Operation *op) {
  if (isa<mla::OnlineSoftmaxOp, mla::AccumulateOp>(op))
    return op->emitOpError("cannot be outlined: it works on tiles");
  if (isa<mla::NarrowOp>(op))
    return op->emitOpError("cannot be outlined: it works on one row");
  if (!mayHaveSSADominance(*op->getParentRegion()))
    return op->emitOpError("cannot be outlined from a region with no order");
  for (Value operand : op->getOperands())
    if (isa<mla::KVType>(operand.getType()) &&
        (isa<BlockArgument>(operand) || !sinks(operand.getDefiningOp())))
      return op->emitOpError("cannot be outlined: its view must come straight "
                             "from an 'mla' op");
  return success();
}

/// Makes each op's meaning independent of what will be in other programs.
static LogicalResult prepare(Operation *op) {
  if (isOpTriviallyDead(op)) {
    op->erase();
    return success();
  }
  if (failed(verifyOutlinable(op)))
    return failure();
  if (std::optional<mla::ScoreOutput> output = mla::ScoreOutput::of(op)) {
    if (auto reduce = dyn_cast<mla::OnlineReduceOp>(op))
      reduce.findInStep<mla::EmitOp>().setClean(output->cleans());
    else
      cast<mla::IndexScoresOp>(op).setClean(output->cleans());
  }
  if (auto map = dyn_cast<mla::MapRowsOp>(op))
    sinkSizes(map);
  return sinks(op) ? sink(op) : success();
}

static LogicalResult outline(ModuleOp module, ModuleOp programs) {
  SmallVector<Operation *> ops = getMlaOps(module);
  for (Operation *op : llvm::reverse(ops))
    if (failed(prepare(op)))
      return failure();

  llvm::SetVector<Block *> blocks;
  for (Operation *op : getMlaOps(module))
    blocks.insert(op->getBlock());
  Extractor extractor(programs);
  for (Block *block : blocks)
    for (const Chain &chain : findChains(*block))
      if (failed(extractor.extract(chain)))
        return failure();
  return success();
}

namespace {

struct OutlinePass : impl::OutlineBase<OutlinePass> {
  using OutlineBase::OutlineBase;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    OwningOpRef<ModuleOp> programs = takePrograms(module);
    if (!programs)
      programs = ModuleOp::create(module.getLoc(), kProgramsName);
    Block *body = programs->getBody();
    for (auto preset : llvm::to_vector(module.getOps<tile::PresetOp>()))
      preset->moveBefore(body, body->end());

    if (failed(outline(module, *programs)))
      return signalPassFailure();

    if (keep == Outlined::Programs) {
      module.getBodyRegion().takeBody(programs->getBodyRegion());
      module->setAttrs(DictionaryAttr::get(&getContext()));
    } else if (keep == Outlined::Both &&
               !body->getOps<func::FuncOp>().empty()) {
      module.push_back(programs.release());
    }
  }
};

} // namespace
} // namespace mlac
